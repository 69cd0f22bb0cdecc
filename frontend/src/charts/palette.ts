import type { Theme } from "@/lib/theme";

/** Okabe and Ito's colours for colour-blind readers; on a dark page, lighter, with their yellow for their black. */
const COLORS: Record<Theme, readonly string[]> = {
  light: ["#0072b2", "#d55e00", "#009e73", "#c5659b", "#d99400", "#3fa6e0", "#3d4150"],
  dark: ["#4a93e6", "#f0772a", "#1fbd90", "#df8cba", "#f0ae1e", "#8fd3f7", "#ebe36a"],
};
const DASHES = ["solid", "dash", "dot", "dashdot"] as const;
const COLOR_COUNT = COLORS.light.length;

export interface Pen {
  color: string;
  dash: (typeof DASHES)[number];
}

/** The server draws its figures by the same rule, in compare/documents/pens.py. */
function homeSlot(id: string): number {
  let hash = 0;
  for (const character of id) hash = (hash * 31 + character.charCodeAt(0)) % 1_000_003;
  return hash % COLOR_COUNT;
}

/** An experiment's own colour, the same on every page. */
export function colorOf(id: string, theme: Theme): string {
  return COLORS[theme][homeSlot(id)] as string;
}

/**
 * Pens for experiments drawn together. Each keeps its own colour unless an earlier one has it, so adding an
 * experiment never recolours the others. When the colours run out they repeat with another dash.
 */
export function pensFor(ids: readonly string[], theme: Theme): Pen[] {
  const taken = new Set<number>();
  return ids.map((id, index) => {
    if (index % COLOR_COUNT === 0) taken.clear();
    let slot = homeSlot(id);
    while (taken.has(slot)) slot = (slot + 1) % COLOR_COUNT;
    taken.add(slot);
    return { color: COLORS[theme][slot] as string, dash: penAt(index, theme).dash };
  });
}

/** For lines that stand for no one experiment. */
export function penAt(index: number, theme: Theme): Pen {
  const dash = DASHES[Math.floor(index / COLOR_COUNT) % DASHES.length] ?? "solid";
  return { color: COLORS[theme][index % COLOR_COUNT] as string, dash };
}

/** Plotly cannot read CSS variables, so these repeat styles/tokens.css. */
export const INKS = {
  light: {
    text: "#191b21",
    muted: "#5c616e",
    grid: "#eeeff2",
    axis: "#cfd2d9",
    paper: "#ffffff",
    bad: "#bb2a2a",
  },
  dark: {
    text: "#e9eaee",
    muted: "#9ea3b0",
    grid: "#22252d",
    axis: "#3a3e49",
    paper: "#16181d",
    bad: "#ff918a",
  },
} satisfies Record<Theme, unknown>;

export type Ink = (typeof INKS)[Theme];

export function faded(color: string, opacity: number): string {
  const channels = [1, 3, 5].map((start) => Number.parseInt(color.slice(start, start + 2), 16));
  return `rgba(${channels.join(",")},${opacity})`;
}
