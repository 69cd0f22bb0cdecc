import { describe, expect, test } from "vitest";
import { withChanges } from "@/lib/address";
import { csvOf } from "./csv";
import { curveFigure, standaloneFigure } from "./figure";
import { extentOf, type Line } from "./line";
import { colorOf, INKS, pensFor } from "./palette";
import { sectionsOf } from "./sections";
import { smooth } from "./smoothing";
import { tracesOf } from "./traces";
import { type ChartView, readView, writeView } from "./view";

const view = readView(new URLSearchParams());

function lineOf(values: number[], changes: Partial<Line> = {}): Line {
  const x = values.map((_, index) => index * 10);
  return {
    id: "a",
    name: "ppo",
    pen: { color: "#0072b2", dash: "solid" },
    x,
    center: values,
    low: values.map((value) => value - 1),
    high: values.map((value) => value + 1),
    n: values.map(() => 1),
    seeds: [{ label: "seed 0", x, value: values }],
    ...changes,
  };
}

describe("smoothing", () => {
  test("is debiased", () => {
    const [first, second] = smooth([100, 0], 0.9);
    expect(first).toBe(100);
    expect(second).toBeCloseTo(47.37, 2);
    for (const value of smooth([500, 500, 500], 0.99)) expect(value).toBeCloseTo(500, 9);
  });

  test("changes nothing at zero", () => {
    expect(smooth([3, -1, 0.1], 0)).toEqual([3, -1, 0.1]);
  });

  test("steps over non-finite values", () => {
    expect(smooth([2, NaN, Infinity, 2], 0.5)).toEqual([2, NaN, Infinity, 2]);
  });

  test("is drawn over the raw line, which stays whole", () => {
    const traces = tracesOf([lineOf([100, 0])], { ...view, smoothing: 0.5 }, INKS.light);
    expect(traces.map((trace) => trace.y)).toEqual([
      [100, 0, null],
      [100, 50 / 1.5],
    ]);
  });
});

describe("traces", () => {
  test("non-finite points are marked, and a finite one between them is drawn", () => {
    const traces = tracesOf([lineOf([1, 2, NaN, 4, Infinity])], view, INKS.light);
    expect(traces.filter((trace) => trace.mode === "markers").map((trace) => trace.x)).toEqual([
      [30],
      [20, 40],
    ]);
  });

  test("the band breaks where it is unknown", () => {
    const line = lineOf([1, 2, 3, 4], { low: [0, 1, NaN, 3] });
    const [band] = tracesOf([{ ...line, seeds: [...line.seeds, ...line.seeds] }], view, INKS.light);
    expect(band?.x).toEqual([0, 10, 10, 0, null, 30, 30, null]);
    expect(band?.y).toEqual([2, 3, 1, 0, null, 5, 3, null]);
  });

  test("names and titles reach Plotly as text", () => {
    const lines = [lineOf([1], { name: "<b>a</b> &amp;" })];
    const figure = standaloneFigure("<a href='x'>tag</a>", { lines, view, range: [0, 1] }, INKS.light);
    expect(figure.data[0]?.name).toBe("&lt;b&gt;a&lt;/b&gt; &amp;amp;");
    expect(figure.layout.title?.text).not.toContain("<");
  });

  test("a wide band does not flatten the values", () => {
    const lines = [lineOf([0, 10], { low: [-500, -500], high: [500, 500] })];
    const { layout } = curveFigure({ lines, view, range: [0, 10], threshold: 100 }, INKS.light);
    expect(layout.yaxis?.autorangeoptions).toEqual({ clipmin: -30, clipmax: 130 });
  });

  test("the axis has room for one point, and for steps still to come", () => {
    expect(extentOf([lineOf([5])])).toEqual([-1, 1]);
    expect(extentOf([lineOf([5, 6])], 500)).toEqual([0, 500]);
    expect(extentOf([lineOf([])], 500)).toBeNull();
  });
});

describe("pens", () => {
  const ids = Array.from({ length: 28 }, (_, index) => `experiment-${index * index}`);

  test("are distinct for 28 experiments", () => {
    expect(new Set(pensFor(ids, "dark").map((pen) => pen.color + pen.dash)).size).toBe(28);
  });

  test("are those of the server's figures", () => {
    const pens = pensFor(["836e663e2bb92b28", "a", "h"], "light");
    expect(pens.map(({ color }) => color)).toEqual(["#3d4150", "#0072b2", "#d55e00"]);
  });

  test("do not change when an experiment is added", () => {
    expect(pensFor(ids, "light").slice(0, 5)).toEqual(pensFor(ids.slice(0, 5), "light"));
    expect(pensFor(["solo"], "light")[0]?.color).toBe(colorOf("solo", "light"));
  });
});

describe("the address", () => {
  test("reproduces a view, and is empty for the default one", () => {
    const changed: ChartView = {
      x: "time",
      stat: "iqm",
      band: "std",
      log: true,
      seeds: false,
      smoothing: 0.6,
      zoom: [-1, 2.5],
    };
    expect(readView(new URLSearchParams(withChanges("", writeView(changed))))).toEqual(changed);
    expect(withChanges("", writeView(view))).toBe("");
  });

  test("falls back to defaults when it is damaged", () => {
    expect(readView(new URLSearchParams("x=y&stat=mode&smooth=lots&zoom=9~3"))).toEqual(view);
  });
});

test("a CSV keeps names as text and non-finite values as they were logged", () => {
  expect(csvOf([lineOf([NaN], { name: '=SUM(1,"2")' })], view).split("\r\n")).toEqual([
    "experiment,series,step,value,ci95_low,ci95_high,n",
    '"\'=SUM(1,""2"")",mean,0,,,,1',
    '"\'=SUM(1,""2"")","seed 0",0,NaN,,,',
    "",
  ]);
});

test("tags fall into sections, pinned ones first", () => {
  const tags = ["charts/a", "loss", "rollout/ep_len_mean", "time/fps", "train/loss", "train/std"];
  expect(sectionsOf(tags, ["train/std", "gone"], "").map((section) => section.name)).toEqual([
    "Pinned",
    "rollout/",
    "train/",
    "charts/",
    "time/",
    "Other",
  ]);
  expect(sectionsOf(tags, [], "LOSS tr")).toEqual([{ name: "train/", tags: ["train/loss"] }]);
});
