import { type Pen, pensFor } from "@/charts/palette";
import type { Theme } from "@/lib/theme";
import type { Comparison, Group } from "./queries";

export const UNKNOWN = "Unknown environment";

export interface Side extends Group {
  /** What its colour follows: the same for one agent in every environment. */
  penId: string;
  pen: Pen;
}

/** The experiments of one environment, which share a chart and an axis. */
export interface Panel {
  environment: string | null;
  sides: Side[];
}

/** Experiments of an unknown environment join the only known one. A metric has one scale in all. */
export function panelsOf({ groups, across, metric }: Comparison, theme: Theme): Panel[] {
  const known = [...new Set(groups.flatMap((group) => group.environment ?? []))];
  const home = (group: Group) =>
    metric && !across ? metric : (group.environment ?? (known.length === 1 ? (known[0] ?? null) : null));
  const agents = across?.agents ?? [];
  const agentOf = ({ experiment_id }: Group) =>
    agents.findIndex(({ experiments }) => experiments.includes(experiment_id));
  return [...new Set(groups.map(home))].map((environment) => {
    // Pens depend on their order, so agents keep theirs.
    const members = groups
      .filter((group) => home(group) === environment)
      .sort((a, b) => agentOf(a) - agentOf(b));
    const penIds = members.map((group) => agents[agentOf(group)]?.experiments[0] ?? group.experiment_id);
    const pens = pensFor(penIds, theme);
    const sides = members.map((group, index) => ({
      ...group,
      penId: penIds[index] as string,
      pen: pens[index] as Pen,
    }));
    return { environment, sides };
  });
}

export const sidesById = (panels: readonly Panel[]) =>
  new Map(panels.flatMap(({ sides }) => sides.map((side) => [side.experiment_id, side])));

export const sourceOf = ({ experiment_id, name, penId, seeds }: Side) => ({
  id: experiment_id,
  name,
  penId,
  seeds,
});

export const learningCurvesOf = (sides: readonly Side[]) =>
  sides.flatMap((side) => (side.tag ? { ...sourceOf(side), tag: side.tag } : []));
