import { ArrowDown, ArrowUp, StickyNote } from "lucide-react";
import { memo, type ReactNode, useRef } from "react";
import { Link } from "react-router";
import { type Experiment, isActive } from "@/api/experiments";
import { Sparkline } from "@/charts/Sparkline";
import { useAddress } from "@/lib/address";
import {
  formatDuration,
  formatInterval,
  formatNumber,
  formatPercent,
  formatSetting,
  MISSING,
} from "@/lib/format";
import { useHotkeys } from "@/lib/hooks";
import { Ago, Chips, Table } from "@/ui/Data";
import { Progress, StatusBadge } from "@/ui/Status";
import { filtersOf, settingsOf } from "./listView";

/** Scores and dates start from the highest. */
const DESCENDING_FIRST = ["score", "created_at"];

const SCORE_BASES = {
  closing_evaluation: "The closing evaluation",
  last_tenth: "The mean of the last tenth of the return",
};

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

function StatusCell({ experiment }: { experiment: Experiment }) {
  const { status, progress, seconds_left, source, name } = experiment;
  const measured = isActive(experiment) && status !== "queued" && source === "trained";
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

interface RowProps {
  experiment: Experiment;
  columns: readonly string[];
  selected: boolean;
  onToggle: (id: string) => void;
}

const Row = memo(function Row({ experiment, columns, selected, onToggle }: RowProps) {
  const { id, name, score, notes, return_tag, deleted_at } = experiment;
  const settings = columns.length > 0 ? settingsOf(experiment) : {};
  return (
    <tr data-selected={selected}>
      <td className="list-check">
        <input
          type="checkbox"
          aria-label={`Select ${name}`}
          checked={selected}
          onChange={() => onToggle(id)}
        />
      </td>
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
        <StatusCell experiment={experiment} />
      </td>
      <td className="optional">
        {experiment.algo?.toUpperCase() ?? <span className="muted">{experiment.source}</span>}
      </td>
      <td className="optional truncate">{experiment.env_id ?? <span className="muted">{MISSING}</span>}</td>
      <td className="optional right number">{experiment.runs.length}</td>
      <td className="list-score right number">
        {score ? (
          <strong title={SCORE_BASES[score.basis]}>
            {score.basis === "last_tenth" && "≈ "}
            {formatNumber(score.mean)}
          </strong>
        ) : (
          <span className="muted">{MISSING}</span>
        )}
        <div className="muted optional">{formatInterval(score?.low, score?.high)}</div>
      </td>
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
  columns: readonly string[];
  selected: readonly string[];
  onToggle: (id: string) => void;
  onSelectAll: (all: boolean) => void;
}

export function ExperimentTable({
  experiments,
  columns,
  selected,
  onToggle,
  onSelectAll,
}: ExperimentTableProps) {
  const inTrash = experiments.some(({ deleted_at }) => deleted_at);
  const body = useRef<HTMLTableSectionElement>(null);
  useHotkeys((key) => {
    const rows = [...(body.current?.rows ?? [])];
    const index = rows.findIndex((row) => row.contains(document.activeElement));
    const target = key === "j" ? rows[index + 1] : key === "k" ? rows[index - 1] : undefined;
    (target?.querySelector("a") ?? target?.querySelector("input"))?.focus();
    const current = experiments[index];
    if (key === "x" && current) onToggle(current.id);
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
                checked={experiments.every(({ id }) => selected.includes(id))}
                onChange={(event) => onSelectAll(event.target.checked)}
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
        {experiments.map((experiment) => (
          <Row
            key={experiment.id}
            experiment={experiment}
            columns={columns}
            selected={selected.includes(experiment.id)}
            onToggle={onToggle}
          />
        ))}
      </tbody>
    </Table>
  );
}
