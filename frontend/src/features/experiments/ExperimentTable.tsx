import { ArrowDown, ArrowUp, Grid2x2, StickyNote } from "lucide-react";
import { memo, type ReactNode, useRef } from "react";
import { Link } from "react-router";
import { type Experiment, isActive } from "@/api/experiments";
import { Sparkline } from "@/charts/Sparkline";
import { type GridSummary, runCount } from "@/features/grids/queries";
import { useAddress } from "@/lib/address";
import { formatDuration, formatPercent, formatSetting, MISSING, plural } from "@/lib/format";
import { useHotkeys } from "@/lib/hooks";
import { Ago, Chips, Table } from "@/ui/Data";
import { Progress, StatusBadge } from "@/ui/Status";
import { filtersOf, settingsOf } from "./listView";
import { gridOf, idsOf } from "./rows";
import { ScoreCell } from "./ScoreCell";

/** Scores and dates start from the highest. */
const DESCENDING_FIRST = ["score", "created_at"];

function SortHeader({
  field,
  className,
  children,
}: {
  field: string;
  className?: string;
  children: ReactNode;
}) {
  const [params, update] = useAddress();
  const { sort } = filtersOf(params);
  const order = sort === field ? "ascending" : sort === `-${field}` ? "descending" : undefined;
  const descend = order ? order === "ascending" : DESCENDING_FIRST.includes(field);
  return (
    <th className={className} aria-sort={order}>
      <button
        type="button"
        className="sort"
        onClick={() => update({ sort: descend ? `-${field}` : field, from: null })}
      >
        {children}
        {order && (order === "ascending" ? <ArrowUp /> : <ArrowDown />)}
      </button>
    </th>
  );
}

type StatusProps = Pick<Experiment, "status" | "progress" | "seconds_left" | "source" | "name">;

function StatusCell({ status, progress, seconds_left, source, name }: StatusProps) {
  const measured = isActive({ status }) && status !== "queued" && source === "trained";
  return (
    <div className="row nowrap">
      <StatusBadge status={status} />
      {measured && (
        <div className="list-progress optional muted number">
          {formatPercent(progress)}
          {seconds_left !== null && ` · ${formatDuration(seconds_left)} left`}
          <Progress share={progress} label={`Progress of ${name}`} />
        </div>
      )}
    </div>
  );
}

type OnSelect = (ids: readonly string[], chosen: boolean) => void;

interface RowProps {
  columns: readonly string[];
  selected: boolean;
  onSelect: OnSelect;
}

function SelectCell({ name, selected, onToggle }: { name: string; selected: boolean; onToggle: () => void }) {
  return (
    <td className="list-check">
      <input type="checkbox" aria-label={`Select ${name}`} checked={selected} onChange={onToggle} />
    </td>
  );
}

function GridRow({ grid, columns, selected, onSelect }: RowProps & { grid: GridSummary }) {
  const { id, name, experiments, algos, env_ids, runs } = grid;
  return (
    <tr data-selected={selected}>
      <SelectCell name={name} selected={selected} onToggle={() => onSelect(experiments, !selected)} />
      <th scope="row" className="list-name">
        <div className="row">
          <Link to={`/grids/${id}`}>{name}</Link>
          <Link className="chip" to={`/?grid=${id}`} title="Unfold the grid">
            <Grid2x2 />
            {plural(experiments.length, "experiment")}
          </Link>
        </div>
      </th>
      <td>
        <StatusCell {...grid} source="trained" seconds_left={null} />
      </td>
      <td className="optional">
        {algos.length > 3 ? plural(algos.length, "algorithm") : algos.join(", ").toUpperCase()}
      </td>
      <td className="optional truncate" title={env_ids.join(", ")}>
        {env_ids.length > 1 ? plural(env_ids.length, "environment") : env_ids[0]}
      </td>
      <td className="optional right number">{plural(runCount(runs), "run")}</td>
      <td className="right muted">{MISSING}</td>
      <td className="optional" />
      {columns.map((column) => (
        <td key={column} />
      ))}
      <td className="optional right muted">
        <Ago time={grid.created_at} />
      </td>
    </tr>
  );
}

const Row = memo(function Row({
  experiment,
  columns,
  selected,
  onSelect,
}: RowProps & { experiment: Experiment }) {
  const { id, name, score, notes, return_tag, deleted_at, removed_runs } = experiment;
  const settings = columns.length > 0 ? settingsOf(experiment) : {};
  return (
    <tr data-selected={selected}>
      <SelectCell name={name} selected={selected} onToggle={() => onSelect([id], !selected)} />
      <th scope="row" className="list-name">
        <div className="row">
          {deleted_at ? name : <Link to={`/experiments/${id}`}>{name}</Link>}
          {notes && (
            <span className="row muted" title={notes.slice(0, 500)}>
              <StickyNote aria-label="Has notes" role="img" />
            </span>
          )}
          <Chips items={experiment.labels} />
        </div>
      </th>
      <td>
        <StatusCell {...experiment} />
      </td>
      <td className="optional">
        {experiment.algo?.toUpperCase() ?? <span className="muted">{experiment.source}</span>}
      </td>
      <td className="optional truncate">{experiment.env_id ?? <span className="muted">{MISSING}</span>}</td>
      <td className="optional right number">
        {experiment.runs.length}
        {removed_runs.length > 0 && <p className="muted small">+{removed_runs.length} removed</p>}
      </td>
      <ScoreCell score={score} />
      {!deleted_at && (
        <td className="optional">{return_tag && <Sparkline experimentId={id} tag={return_tag} />}</td>
      )}
      {columns.map((column) => (
        <td key={column} className="list-setting mono truncate" title={formatSetting(settings[column])}>
          {formatSetting(settings[column])}
        </td>
      ))}
      <td className="optional right muted">
        <Ago time={experiment.created_at} />
      </td>
    </tr>
  );
});

interface ExperimentTableProps {
  experiments: readonly Experiment[];
  /** Each takes the place of the one experiment of it that is listed. */
  grids: readonly GridSummary[];
  columns: readonly string[];
  selected: readonly string[];
  onSelect: OnSelect;
}

export function ExperimentTable({ experiments, grids, columns, selected, onSelect }: ExperimentTableProps) {
  const isSelected = (experiment: Experiment) =>
    idsOf(experiment, grids).every((id) => selected.includes(id));
  const inTrash = experiments.some(({ deleted_at }) => deleted_at);
  const body = useRef<HTMLTableSectionElement>(null);
  useHotkeys((key) => {
    const rows = [...(body.current?.rows ?? [])];
    const index = rows.findIndex((row) => row.contains(document.activeElement));
    const target = key === "j" ? rows[index + 1] : key === "k" ? rows[index - 1] : undefined;
    (target?.querySelector("a") ?? target?.querySelector("input"))?.focus();
    const current = experiments[index];
    if (key === "x" && current) onSelect(idsOf(current, grids), !isSelected(current));
    return ["j", "k", "x"].includes(key);
  });
  return (
    <Table label="Experiments">
      <thead>
        <tr>
          <th className="list-check">
            <label>
              <input
                type="checkbox"
                checked={experiments.every(isSelected)}
                onChange={(event) =>
                  onSelect(
                    experiments.flatMap((each) => idsOf(each, grids)),
                    event.target.checked,
                  )
                }
              />
              <span className="visually-hidden">Select all</span>
            </label>
          </th>
          <SortHeader field="name">Name</SortHeader>
          <SortHeader field="status">Status</SortHeader>
          <SortHeader field="algo" className="optional">
            Algorithm
          </SortHeader>
          <SortHeader field="env_id" className="optional">
            Environment
          </SortHeader>
          <th className="optional right">Seeds</th>
          <SortHeader field="score" className="right">
            <span>
              Score<span className="optional">, 95% CI</span>
            </span>
          </SortHeader>
          {!inTrash && <th className="optional">Return</th>}
          {columns.map((column) => (
            <th key={column}>{column}</th>
          ))}
          <SortHeader field="created_at" className="optional right">
            Created
          </SortHeader>
        </tr>
      </thead>
      <tbody ref={body}>
        {experiments.map((experiment) => {
          const grid = gridOf(experiment, grids);
          const row = { columns, selected: isSelected(experiment), onSelect };
          return grid ? (
            <GridRow key={grid.id} grid={grid} {...row} />
          ) : (
            <Row key={experiment.id} experiment={experiment} {...row} />
          );
        })}
      </tbody>
    </Table>
  );
}
