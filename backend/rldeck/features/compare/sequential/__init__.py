"""Run until decided: seeds are added in batches until a group-sequential test has its answer."""
