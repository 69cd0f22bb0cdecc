import { expect, test } from "vitest";
import { curlOf, draftOf, firstOf, planOf, readValues, requestOf, sizeOf } from "./draft";

test.each([
  ["3e-4", [0.0003]],
  ["lin_3e-4, 0.001", ["lin_3e-4", 0.001]],
  ["[64, 64], [256]", [[64, 64], [256]]],
  ["1,500,000", [1_500_000]],
  ["128,256", [128, 256]],
  ["{g: 9.81}", [{ g: 9.81 }]],
  [".nan", ["NaN"]],
  ["[64,", ["[64,"]],
])("the text %s is read", (text, values) => {
  expect(readValues(text)).toEqual(values);
});

test("fields are nested, and empty ones are left to the preset", () => {
  const plan = planOf({
    algo: "ppo",
    name: "1, 2",
    labels: "a, b",
    seeds: "4, 5",
    "hyperparams.gamma": " ",
    "hyperparams.policy_kwargs.net_arch": "[8]",
  });
  expect(requestOf(plan)).toEqual({
    route: "/experiments",
    body: {
      algo: "ppo",
      name: "1, 2",
      labels: ["a", "b"],
      seeds: [4, 5],
      hyperparams: { policy_kwargs: { net_arch: [8] } },
    },
  });
});

test("several values make a grid", () => {
  const plan = planOf({ algo: "ppo, a2c", env_id: "CartPole-v1", "hyperparams.gamma": "0.9, 0.95, 0.99" });
  expect(sizeOf(plan)).toBe(6);
  expect(requestOf(plan).route).toBe("/experiments/grid");
  expect(firstOf(plan)).toEqual({ algo: "ppo", env_id: "CartPole-v1", hyperparams: { gamma: 0.9 } });
});

test.each([
  {
    algo: "ppo",
    seeds: [7],
    labels: ["x"],
    env_kwargs: { "a.b": "c, d" },
    device: "true",
    trained_agent: null,
  },
  { algo: "ppo", hyperparams: { policy_kwargs: "dict(net_arch=[64, 64], ortho_init=False)" } },
  { base: { seeds: 3 }, grid: { algo: ["ppo", "dqn"], "hyperparams.policy_kwargs.net_arch": [[8], [8, 8]] } },
])("a document survives the form", (body) => {
  expect(requestOf(planOf(draftOf(body))).body).toEqual(body);
});

test("a name stays text in the curl command", () => {
  expect(curlOf(planOf({ name: "it's $(x)" }), "http://localhost/api/v1")).toContain(
    `-d '{"name":"it'\\''s $(x)"}'`,
  );
});
