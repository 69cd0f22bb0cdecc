"""One episode of an evaluation, step by step: from its recording to what the agent saw, did and expected."""
