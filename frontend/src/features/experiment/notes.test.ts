import { expect, test } from "vitest";
import { notesOf } from "./notes";

test("a note is told once, and names its seeds unless all have it", () => {
  const runs = [
    { seed: 3, notes: ["It started over.", "No masks.", "No GPU."] },
    { seed: 4, notes: ["No masks.", "No GPU."] },
  ];
  expect(notesOf(runs, ["No masks. These can: ppo."])).toEqual(["No GPU.", "Of seed 3: It started over."]);
});

test("the notes of many seeds are counted", () => {
  const runs = Array.from({ length: 30 }, (_, seed) => ({ seed, notes: [`It stopped at step ${seed}.`] }));
  expect(notesOf(runs, []).slice(5)).toEqual(["The runs’ own pages have 25 more notes."]);
});
