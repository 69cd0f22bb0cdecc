import { describe, expect, test } from "vitest";
import { withChanges } from "@/lib/address";
import { csvOf } from "./csv";
import { curveFigure, standaloneFigure } from "./figure";
import { extentOf, type Line } from "./line";
import { colorOf, INKS, pensFor } from "./palette";
import { scaleOf } from "./scale";
import { sectionsOf } from "./sections";
import { tracesOf } from "./traces";
import { type ChartView, describeBand, readView, writeView } from "./view";

const view = readView(new URLSearchParams());

function lineOf(values: number[], changes: Partial<Line> = {}): Line {
  const x = values.map((_, index) => index * 10);
  return {
    id: "a",
    name: "ppo",
    tag: "return",
    pen: { color: "#0072b2", dash: "solid" },
    x,
    center: values,
    low: values.map((value) => value - 1),
    high: values.map((value) => value + 1),
    n: values.map(() => 1),
    seeds: [{ id: "r", label: "seed 0", x, value: values, counted: true }],
    ...changes,
  };
}

const rowsOf = (line: Line, changes: Partial<ChartView>) =>
  csvOf([line], { ...view, ...changes })
    .trim()
    .replaceAll('"', "")
    .split("\r\n");

function twoSeeds(values: number[], changes: Partial<Line> = {}): Line {
  const line = lineOf(values, changes);
  return { ...line, seeds: [...line.seeds, ...line.seeds] };
}

describe("a smoothed line", () => {
  test("is drawn over the raw line, which stays whole", () => {
    const line = lineOf([100, 47], { unsmoothed: [100, 0] });
    expect(tracesOf([line], { ...view, smoothing: 0.9 }, INKS.light).map((trace) => trace.y)).toEqual([
      [100, 0, null],
      [100, 47],
    ]);
  });

  test("is saved with its band, the raw line and the weight", () => {
    expect(rowsOf(twoSeeds([47], { unsmoothed: [0] }), { smoothing: 0.9, seeds: false })).toEqual([
      "experiment,series,step,value,ci95_low,ci95_high,n,smoothing",
      "ppo,mean,0,47,46,48,1,0.9",
      "ppo,unsmoothed mean,0,0,,,,0",
    ]);
  });
});

test("a CSV holds seeds and a band only where they are drawn", () => {
  expect(rowsOf(twoSeeds([5]), {}).slice(1)).toEqual([
    "ppo,mean,0,5,4,6,1",
    "ppo,seed 0,0,5,,,",
    "ppo,seed 0,0,5,,,",
  ]);
  expect(rowsOf(twoSeeds([5]), { seeds: false }).slice(1)).toEqual(["ppo,mean,0,5,4,6,1"]);
  expect(rowsOf(lineOf([5]), { band: "minmax" }).slice(1)).toEqual(["ppo,mean,0,5,,,1"]);
});

test("the range of a few seeds is not called a confidence interval of their median", () => {
  const median = { ...view, stat: "median" } as const;
  expect(describeBand(median, [3, 5])).toBe("Min to max (too few seeds for 95%)");
  expect(describeBand(median, [3, 8])).toBe("95% confidence interval; min to max below 6 seeds");
  expect(describeBand({ ...view, stat: "iqm" }, [4])).toBe("Min to max (too few seeds for 95%)");
  expect(describeBand(view, [3])).toBe("95% confidence interval");
  const { layout } = standaloneFigure(
    "Return",
    { lines: [twoSeeds([1])], view: median, range: [0, 1] },
    INKS.light,
  );
  expect(layout.title?.subtitle).toEqual({
    text: "Median across seeds. Band: Min to max (too few seeds for 95%)",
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
    const { layout } = curveFigure({ lines, view, range: [0, 10], threshold: 15 }, INKS.light);
    expect(layout.yaxis?.autorangeoptions).toEqual({ clipmin: -4.5, clipmax: 19.5 });
  });

  test("a solved line that would flatten the values is told of instead, also in a saved chart", () => {
    const drawing = { lines: [lineOf([20, 30])], view, range: [0, 10], threshold: 475 } as const;
    const { data, layout } = standaloneFigure("Return", drawing, INKS.light);
    expect(data.map((trace) => trace.name)).toEqual(["ppo"]);
    expect(layout.yaxis?.autorangeoptions).toEqual({ clipmin: 17, clipmax: 33 });
    expect(layout.title?.subtitle).toEqual({ text: "Solved at 475, far above these values" });
    expect(scaleOf({ ...drawing, lines: [lineOf([500, 500])] }).solved).toBe(475);
  });

  test("a log scale says what it hides, and gives way where it would hide all", () => {
    const log = { ...view, log: true };
    const negative = { lines: [twoSeeds([-900, -200])], view: log, range: [0, 10] } as const;
    const { data, layout } = curveFigure(negative, INKS.light);
    expect([layout.yaxis?.type, data[0]?.fill]).toEqual(["linear", "toself"]);
    expect(scaleOf(negative).notes).toEqual(["The scale is linear, as no value is above 0"]);
    expect(scaleOf({ lines: [twoSeeds([-1, 5], { center: [2, 5] })], view: log })).toMatchObject({
      log: true,
      notes: ["A log scale cannot show values of 0 or less"],
    });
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
