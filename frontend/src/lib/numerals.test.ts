import { expect, test } from "vitest";
import { problemOf } from "./numerals";
import { numberIn } from "./objects";
import { readYaml } from "./yaml";

test.each([
  "lr: [0,001, 0,01]",
  "lr: [lin_0,001]",
  "gamma: [0,9, 0,99]",
  "steps: [12,500, 37,500]",
  "{g: 9,81}",
  "lr: {low: 0,001, high: 0.1}",
  "n_timesteps: 50.000",
])("the YAML %s is ambiguous", (text) => {
  expect(() => readYaml(text)).toThrow(/is ambiguous/);
});

test.each([
  ["[400,300]", [400, 300]],
  [
    "[[64,64], [8,0,2]]",
    [
      [64, 64],
      [8, 0, 2],
    ],
  ],
  ["[64,64, 32]", [64, 64, 32]],
  ['{"a":1,"b":2.000,3: 4}', { a: 1, b: 2, 3: 4 }],
  ["name: 0,001", { name: "0,001" }],
  ["['0,001', a,001]", ["0,001", "a", 1]],
  ["", null],
])("the YAML %s is clear", (text, value) => {
  expect(readYaml(text)).toEqual(value);
});

test.each([
  ["12,500", true, "Write 12500, with no comma."],
  ["0,5", false, "Write 0.5, with no comma."],
  ["50.000", true, "“50.000” is ambiguous. Write “50000” or “50”."],
  ["1.5", true, "Must be a whole number."],
  ["0x10", false, "Must be a number."],
  ["-1", true, "Must be at least 0."],
  ["1e6", true, undefined],
  ["50.000", false, undefined],
])("a field for one number that holds %s", (text, whole, problem) => {
  expect(problemOf(text, { min: 0, whole })).toBe(problem);
});

test("a count with a point for thousands is not taken for a small one", () => {
  expect([numberIn("1.000"), numberIn("1000"), numberIn("0.125")]).toEqual(["1.000", 1000, 0.125]);
});
