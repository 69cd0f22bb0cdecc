import { expect, test } from "vitest";
import { withFields } from "./draft";
import { hyperparamFields, type JsonSchema } from "./fields";

const algorithm = (name: string, properties: Record<string, JsonSchema>) => ({
  name,
  hyperparams: { properties },
});
const ALL = [
  algorithm("ppo", {
    policy: { enum: ["auto", "Mlp"], description: "Such as `Mlp`." },
    clip_range: {},
    n_steps: { description: "A rollout." },
  }),
  algorithm("dqn", {
    policy: { enum: ["auto", "Cnn"], description: "Such as `Cnn`." },
    n_steps: { description: "Rewards summed.", "x-meaning": "returns" },
  }),
];

test("an algorithm's own fields come before those that all have, and after the most used", () => {
  const paths = hyperparamFields(ALL, ["ppo"]).learning.map(({ path }) => path);
  expect(paths).toEqual(["hyperparams.n_steps", "hyperparams.clip_range", "hyperparams.policy"]);
});

test("a field of several algorithms tells each meaning, and offers what all of them take", () => {
  expect(hyperparamFields(ALL, ["ppo", "dqn"]).learning).toMatchObject([
    { help: "PPO: A rollout. DQN: Rewards summed." },
    { help: "Such as `Mlp`.", choices: ["auto"] },
  ]);
});

test("a value carries over only to a field of the same meaning", () => {
  const of = (...names: string[]) => hyperparamFields(ALL, names).learning;
  const typed = { draft: { "hyperparams.n_steps": "512", "hyperparams.policy": "auto" }, aside: {} };
  const both = withFields(typed, of("ppo"), of("ppo", "dqn"));
  const dqn = withFields(both, of("ppo", "dqn"), of("dqn"));
  for (const { draft } of [both, dqn]) expect(draft).toEqual({ "hyperparams.policy": "auto" });
  dqn.draft["hyperparams.n_steps"] = "3";
  const back = withFields(dqn, of("dqn"), of("ppo"));
  expect(back.draft).toEqual(typed.draft);
  expect(withFields(back, of("ppo"), of("dqn"))).toEqual(dqn);
});
