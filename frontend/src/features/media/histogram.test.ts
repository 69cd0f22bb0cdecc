import { expect, test } from "vitest";
import { evenBars } from "./histogram";

const bars = (edges: number[], counts: number[]) => evenBars({ edges, counts, total: 0, sum: null }, 4);

test("a bin's count is shared among the bars that it covers", () => {
  expect(bars([0, 1e-12, 2, 8], [5, 0, 6]).heights).toEqual([5, 2, 2, 2]);
  expect(bars([0, 2, 8], [1, 6]).centres).toEqual([1, 3, 5, 7]);
});

test("a bin with no width keeps its count", () => {
  expect(bars([0, 0, 4, 4], [2, 0, 3]).heights).toEqual([2, 0, 0, 3]);
  expect(bars([7, 7], [9])).toEqual({ centres: [7], heights: [9], width: null });
  expect(bars([], []).heights).toEqual([]);
});
