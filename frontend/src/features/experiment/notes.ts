import { plural } from "@/lib/format";

const MOST_NOTES = 5;

export const seedsOf = (runs: readonly { seed: number }[]) =>
  `${runs.length > 1 ? "seeds" : "seed"} ${runs.map(({ seed }) => seed).join(", ")}`;

interface Noted {
  seed: number;
  notes: readonly string[];
}

/** Each note of an experiment's runs once, the commonest first, unless it has been `said`. */
export function notesOf(runs: readonly Noted[], said: readonly string[]): string[] {
  const notes = [...new Set(runs.flatMap((run) => run.notes))]
    .filter((note) => !said.some((each) => each.startsWith(note)))
    .map((note) => ({ note, having: runs.filter((run) => run.notes.includes(note)) }))
    .sort((a, b) => b.having.length - a.having.length)
    .map(({ note, having }) => (having.length < runs.length ? `Of ${seedsOf(having)}: ${note}` : note));
  if (notes.length <= MOST_NOTES) return notes;
  const more = `The runs’ own pages have ${plural(notes.length - MOST_NOTES, "more note")}.`;
  return [...notes.slice(0, MOST_NOTES), more];
}
