import { expect, test } from "vitest";
import { diffLines } from "./lines";

test("a diff's lines are numbered as in both files, whatever they begin with", () => {
  const diff = "--- a/env.py\n+++ b/env.py\n@@ -7,2 +9,2 @@\n @@ -1 +1 @@\n--- a\n+++ b\n";
  expect(diffLines(diff).slice(1)).toEqual([
    { kind: "same", numbers: [7, 9], text: "@@ -1 +1 @@" },
    { kind: "removed", numbers: [8, null], text: "-- a" },
    { kind: "added", numbers: [null, 10], text: "++ b" },
  ]);
});
