export interface Line {
  kind: "same" | "added" | "removed" | "gap";
  /** Its number before the change, and after. */
  numbers: (number | null)[];
  text: string;
}

const split = (text: string) => (text === "" ? [] : text.replace(/\n$/, "").split("\n"));

export const sourceLines = (text: string): Line[] =>
  split(text).map((line, index) => ({ kind: "same", numbers: [index + 1], text: line }));

/** Of one file's unified diff, whose first two lines name it. */
export function diffLines(diff: string): Line[] {
  let [before, after] = [0, 0];
  return split(diff)
    .slice(2)
    .map((line): Line => {
      const text = line.slice(1);
      if (line[0] === "+") return { kind: "added", numbers: [null, after++], text };
      if (line[0] === "-") return { kind: "removed", numbers: [before++, null], text };
      if (line[0] === " ") return { kind: "same", numbers: [before++, after++], text };
      const starts = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
      if (starts) [before, after] = [Number(starts[1]), Number(starts[2])];
      return { kind: "gap", numbers: [null, null], text: line };
    });
}
