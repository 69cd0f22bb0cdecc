import { expect, test } from "vitest";
import {
  formatBytes,
  formatCompact,
  formatDuration,
  formatEstimate,
  formatFixed,
  formatInterval,
  formatNumber,
  formatPercent,
  formatSetting,
  formatShare,
  withUnbrokenP,
} from "./format";

test.each([
  [0, "0"],
  [487.26, "487.3"],
  [-157.04, "−157"],
  [12345.6, "12,346"],
  [0.0003, "3e-4"],
  [0.012345, "0.01235"],
  [2.5e12, "2.5e+12"],
  ["NaN", "NaN"],
  ["-Infinity", "−∞"],
  [null, "–"],
])("the number %s reads %s", (value, text) => {
  expect(formatNumber(value)).toBe(text);
});

test.each([
  [0.42, "0.4 s"],
  [59.7, "1 min 0 s"],
  [3599.9, "1 h 0 min"],
  [93_600, "1 d 2 h"],
])("%s seconds read %s", (seconds, text) => {
  expect(formatDuration(seconds)).toBe(text);
});

test("an interval's ends have the same precision", () => {
  expect(formatInterval(3.4846, 740.91)).toBe("3.5 to 740.9");
  expect(formatInterval(0, 0)).toBe("0 to 0");
  expect(formatInterval(null, null)).toBe("");
});

// The cases of `test_ties_are_rounded_as_on_the_page`.
test("ties are rounded as in the exports", () => {
  expect(formatEstimate(240.5, [-2.5, 482.5])).toEqual(["241", "−3", "483"]);
  expect(formatEstimate(1.005, [0.125, 2.675])).toEqual(["1.01", "0.13", "2.68"]);
  expect(formatEstimate(300, [0.25, 955])).toEqual(["300", "0.3", "955"]);
  expect([formatFixed(0.0625, 3), formatShare(0.285)]).toEqual(["0.063", "29%"]);
  expect(formatInterval(-2.25, 100.25)).toBe("−2.3 to 100.3");
});

test("progress never reads complete early", () => {
  expect([0.29, 0.999, 1].map(formatPercent)).toEqual(["29%", "99%", "100%"]);
});

test("large counts and sizes are short", () => {
  expect([50_000, 1_200_000].map(formatCompact)).toEqual(["50k", "1.2M"]);
  expect([0, 999, 41_250, 2 ** 31].map(formatBytes)).toEqual(["0 B", "999 B", "41.3 kB", "2.15 GB"]);
});

test("settings are spaced, but not inside their strings", () => {
  expect(formatSetting({ pi: [64, 64], name: "a,b:c" })).toBe('{"pi": [64, 64], "name": "a,b:c"}');
});

test("a p-value stays on one line", () => {
  expect(withUnbrokenP("step = 2 (p = 0.002, p < 0.001)")).toBe(
    "step = 2 (p\u00a0=\u00a00.002, p\u00a0<\u00a00.001)",
  );
});
