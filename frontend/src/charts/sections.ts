export interface Section {
  name: string;
  tags: string[];
}

/** Stable-Baselines3's groups, in the order one reads them. Others follow by name. */
const FIRST = ["rollout", "info", "eval", "train"];
const LAST = ["time", ""];

function rank(prefix: string): number {
  return FIRST.includes(prefix) ? FIRST.indexOf(prefix) - FIRST.length : LAST.indexOf(prefix) + 1;
}

/** The tags that hold every word of `filter`. */
export function tagsMatching(tags: readonly string[], filter: string): string[] {
  const words = filter.toLowerCase().split(/\s+/);
  return tags.filter((tag) => words.every((word) => tag.toLowerCase().includes(word)));
}

/** The tags that match `filter`: pinned ones first, then by the part before their first slash. */
export function sectionsOf(tags: readonly string[], pinned: readonly string[], filter: string): Section[] {
  const matching = tagsMatching(tags, filter);
  const groups = new Map<string, string[]>();
  for (const tag of matching.filter((tag) => !pinned.includes(tag))) {
    const prefix = tag.slice(0, Math.max(0, tag.indexOf("/")));
    if (!groups.has(prefix)) groups.set(prefix, []);
    groups.get(prefix)?.push(tag);
  }
  const grouped = [...groups]
    .sort(([a], [b]) => rank(a) - rank(b) || a.localeCompare(b))
    .map(([prefix, members]) => ({ name: prefix ? `${prefix}/` : "Other", tags: members }));
  const pins = pinned.filter((tag) => matching.includes(tag));
  return pins.length > 0 ? [{ name: "Pinned", tags: pins }, ...grouped] : grouped;
}
