import { expect, test } from "vitest";
import {
  curlOf,
  draftOf,
  firstOf,
  planOf,
  readValues,
  requestOf,
  sizeOf,
  unclearIn,
  withFields,
} from "./draft";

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

test.each([
  ["learning_rate", "0,001", [0.001]],
  ["learning_rate", "0,001, 0,0003", [0.001, 0.0003]],
  ["learning_rate", "lin_0,001", ["lin_0.001"]],
  ["learning_rate", "1e-3,3e-4", [0.001, 0.0003]],
  ["gamma", "0.9,0.99", [0.9, 0.99]],
  ["gamma", "1.000", [1]],
  ["n_timesteps", "50,000", [50_000]],
  ["n_timesteps", "50,000, 1,000,000", [50_000, 1_000_000]],
  ["n_timesteps", "12, 500", [12, 500]],
  ["n_epochs", "4,8", [4, 8]],
  ["seeds", "42,123", [[42, 123]]],
  ["net_arch", "[400,300],[64]", [[400, 300], [64]]],
])("%s of %s is the number meant", (path, text, values) => {
  const { base, grid } = planOf({ [path]: text });
  expect(grid[path] ?? [base[path]]).toEqual(values);
  expect(unclearIn({ [path]: text })).toEqual([]);
});

test.each([
  ["n_timesteps", "12,500", "“12500” or “12, 500”"],
  ["n_timesteps", "50.000", "“50000” or “50”"],
  ["hyperparams.gamma", "0,99", "“0.99” or “0, 99”"],
  ["hyperparams.learning_rate", "2,5e-4", "“2.5e-4” or “2, 5e-4”"],
  ["hyperparams.max_grad_norm", "1,000", "“1.000” or “1000”"],
  ["hyperparams.policy_kwargs.net_arch", "64,64", "“[64, 64]” or “[64], [64]”"],
  ["env_kwargs", "{g: 9,81}", "“9.81”"],
  ["seeds", "1,000", "a space after each comma"],
])("%s of %s is ambiguous", (field, text, advice) => {
  expect(sizeOf(planOf({ [field]: text }))).toBe(1);
  expect(unclearIn({ [field]: text })).toEqual([{ field, message: expect.stringContaining(advice) }]);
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

const fields = (...paths: string[]) => paths.map((path) => ({ path }));

test("a value waits aside while its field is gone, and a misspelt one stays to be refused", () => {
  const typed = { draft: { gamma: "0.9", n_epochs: "3", gama: "1" }, aside: {} };
  const narrowed = withFields(typed, fields("gamma", "n_epochs"), fields("gamma"));
  expect(narrowed).toEqual({ draft: { gamma: "0.9", gama: "1" }, aside: { n_epochs: "3" } });
  const other = withFields(narrowed, fields("gamma"), fields("gamma", "tau"));
  expect(other).toEqual(narrowed);
  expect(withFields(other, fields("gamma", "tau"), fields("gamma", "n_epochs"))).toEqual(typed);
});

test("a name stays text in the curl command", () => {
  expect(curlOf(planOf({ name: "it's $(x)" }), "http://localhost/api/v1")).toContain(
    `-d '{"name":"it'\\''s $(x)"}'`,
  );
});
