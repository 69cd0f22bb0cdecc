import type { Experiment } from "@/api/experiments";
import type { GridSummary } from "@/features/grids/queries";

export const gridOf = ({ grid_id }: Experiment, grids: readonly GridSummary[]) =>
  grids.find(({ id }) => id === grid_id);

/** The experiments that a row of the list stands for. */
export const idsOf = (experiment: Experiment, grids: readonly GridSummary[]) =>
  gridOf(experiment, grids)?.experiments ?? [experiment.id];

/** The selection, parted into those whose rows show a tick, and the others. Each keeps the order of ticking. */
export function partSelection(
  selected: readonly string[],
  experiments: readonly Experiment[],
  grids: readonly GridSummary[],
) {
  const rows = experiments.map((experiment) => idsOf(experiment, grids));
  const ticked = new Set(rows.filter((ids) => ids.every((id) => selected.includes(id))).flat());
  return { shown: selected.filter((id) => ticked.has(id)), hidden: selected.filter((id) => !ticked.has(id)) };
}
