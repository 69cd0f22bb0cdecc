import { expect, test } from "vitest";
import { messageAt, sentenceOf } from "./problems";

const LABELS = new Map([
  ["max_seeds", "Budget of seeds"],
  ["spec.n_timesteps", "Steps per trial"],
  ["space", "Search space"],
  ["hyperparams.n_steps", "n_steps"],
]);

test.each([
  ["max_seeds", "Too few.", "Budget of seeds: Too few."],
  ["space.gama", "Unknown.", "Search space: gama: Unknown."],
  ["space.0", "Unknown.", "Search space: Unknown."],
  ["spaces", "Unknown.", "spaces: Unknown."],
  ["body", "Raise max_seeds.", "Raise “Budget of seeds”."],
  ["", "Give n_timesteps, not n_steps or n_episodes.", "Give “Steps per trial”, not n_steps or n_episodes."],
  ["", "Did you mean 'max_seeds'?", "Did you mean 'max_seeds'?"],
  ["", "Write max_seeds: 3 in max_seeds.yaml.", "Write max_seeds: 3 in max_seeds.yaml."],
])("a problem at “%s” is told with the form's labels", (field, message, sentence) => {
  expect(sentenceOf({ field, message }, LABELS)).toBe(sentence);
});

test("a field shows the problems within it, and no others", () => {
  const problems = [{ field: "space.gamma.low", message: "Too low." }];
  expect(messageAt(problems, "space", LABELS)).toBe("gamma.low: Too low.");
  expect(messageAt(problems, "spa", LABELS)).toBeUndefined();
});
