import { expect, test } from "vitest";
import { extent, stretches, WIDTH } from "./drawing";

test("a long line is thinned, and keeps a spike of one step", () => {
  const values = new Float64Array(50_000);
  values[31_337] = -7;
  const span = { from: 0, count: values.length };
  const [points = []] = stretches(values, span, extent([values], span));
  expect(points.length).toBeLessThanOrEqual(2 * WIDTH);
  expect(points.filter(([, y]) => y === 100).map(([x]) => Math.floor(x))).toEqual([626]);
});

test("a value that is no number breaks the line, and does not count in its range", () => {
  const values = Float64Array.of(1, 2, Number.NaN, Infinity, 3);
  const span = { from: 0, count: 5 };
  expect(extent([values], span)).toEqual([1, 3]);
  expect(stretches(values, span, [1, 3])).toHaveLength(2);
});
