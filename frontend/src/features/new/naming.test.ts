import { expect, test } from "vitest";
import { textsOf } from "./draft";
import { nameOfClone } from "./naming";

const hyperparams = { gamma: 0.99, learning_rate: 0.0003, n_epochs: 2, clip_range: 0.2, vf_coef: 0.2 };
const spec = { algo: "ppo", env_id: "CartPole-v1", env_kwargs: { penalty: 5 }, hyperparams };
const preset = textsOf({ ...spec, hyperparams: { ...hyperparams, gamma: 0.98 } });
const initial = {
  algo: "ppo",
  env_id: "CartPole-v1",
  env_kwargs: "{penalty: 5}",
  "hyperparams.gamma": "0.99",
};

test.each([
  ["base gamma=0.99", {}, "base gamma=0.99 copy"],
  ["base gamma=0.99", { seeds: "9", project: "other" }, "base gamma=0.99 copy"],
  ["base gamma=0.99", { "hyperparams.gamma": "0.9" }, "base gamma=0.9"],
  ["base gamma=0.99", { "hyperparams.gamma": "" }, "base gamma=0.98"],
  ["base gamma=0.99 n_epochs=2", { "hyperparams.gamma": "0.5, 0.9" }, "base n_epochs=2"],
  ["base penalty=5", { env_kwargs: "{penalty: 7}" }, "base penalty=7"],
  ["ppo-CartPole-v1", { algo: "a2c", env_id: "Acrobot-v1" }, "a2c-Acrobot-v1"],
  ["ppo-CartPole-v1", { algo: "a2c, dqn" }, "CartPole-v1"],
  ["support on cartpole", { algo: "a2c", env_id: "Acrobot-v1" }, "support on Acrobot-v1 algo=a2c"],
  [
    "lr3e-4 try 2",
    { "hyperparams.learning_rate": "1e-3", "hyperparams.n_epochs": "4" },
    "lr0.001 try 2 n_epochs=4",
  ],
  ["clip 0.2", { "hyperparams.vf_coef": "0.5" }, "clip 0.2 vf_coef=0.5"],
])("a clone of “%s” with %j is “%s”", (name, changes, expected) => {
  const draft = { ...initial, ...changes };
  expect(nameOfClone({ name, spec, continued: false }, initial, draft, preset)).toBe(expected);
});

test("one that trains on says so", () => {
  const origin = { name: "base gamma=0.99", spec, continued: true };
  const draft = { ...initial, n_timesteps: "5000", "hyperparams.gamma": "0.9" };
  expect(nameOfClone(origin, initial, draft, preset)).toBe("base gamma=0.9 continued");
});
