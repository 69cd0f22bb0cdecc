import { Bookmark, ChartLine, Check, Download, Ellipsis, Play, Scissors } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { API_ROOT } from "@/api/client";
import { useMayWrite } from "@/api/session";
import { formatDuration, formatNumber, formatSetting, MISSING } from "@/lib/format";
import { Button, IconButton } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Table } from "@/ui/Data";
import { Segmented } from "@/ui/Field";
import { Menu, MenuItem } from "@/ui/Menu";
import { StatusBadge } from "@/ui/Status";
import { axesOf, formatParam } from "./axes";
import { type Study, signOf, type Trial } from "./queries";

export type OnAdopt = (how: "train" | "preset", number: number) => void;

const PAGE = 20;
const completed = ({ state }: Trial) => (state === "complete" ? 1 : 0);
const merit = ({ value }: Trial, sign: number) => (value === null ? -Number.MAX_VALUE : sign * value);
// As for the study's leader: of trials with one value, the quickest learner comes first.
const pace = ({ curve }: Trial) => curve.reduce((sum, value) => sum + value / curve.length, 0);
const ORDERS = {
  best: (a: Trial, b: Trial, sign: number) =>
    completed(b) - completed(a) || merit(b, sign) - merit(a, sign) || sign * (pace(b) - pace(a)),
  newest: (a: Trial, b: Trial) => b.number - a.number,
};

function State({ state }: Pick<Trial, "state">) {
  if (state !== "pruned" && state !== "complete") return <StatusBadge status={state} />;
  return (
    <span className="status" data-tone={state === "pruned" ? "neutral" : "good"}>
      {state === "pruned" ? <Scissors /> : <Check />}
      {state}
    </span>
  );
}

function TrialMenu({ trial: { number, experiment_id }, onAdopt }: { trial: Trial; onAdopt: OnAdopt }) {
  const navigate = useNavigate();
  if (!useMayWrite() && !experiment_id) return null;
  return (
    <Menu trigger={<IconButton label={`Actions for trial ${number}`} icon={Ellipsis} />}>
      <MenuItem writes icon={Play} onSelect={() => onAdopt("train", number)}>
        Train as an experiment
      </MenuItem>
      <MenuItem writes icon={Bookmark} onSelect={() => onAdopt("preset", number)}>
        Save as a preset
      </MenuItem>
      {experiment_id && (
        <MenuItem icon={ChartLine} onSelect={() => navigate(`/experiments/${experiment_id}`)}>
          Open its curves and log
        </MenuItem>
      )}
    </Menu>
  );
}

interface TrialTableProps {
  study: Study;
  chosen?: Trial;
  onChoose: (number: number) => void;
  onAdopt: OnAdopt;
}

export function TrialTable({ study, chosen, onChoose, onAdopt }: TrialTableProps) {
  const [order, setOrder] = useState<keyof typeof ORDERS>("best");
  const [shown, setShown] = useState(PAGE);
  const axes = axesOf(study.space);
  const anyError = study.trials.some(({ error }) => error);
  const actions = (
    <>
      <Segmented
        label="Order"
        value={order}
        options={[
          ["best", "Best"],
          ["newest", "Newest"],
        ]}
        onChange={setOrder}
      />
      <a className="button plain" href={`${API_ROOT}/studies/${study.id}/trials.csv`} download>
        <Download />
        CSV
      </a>
    </>
  );
  return (
    <Card title="Trials" actions={actions} flush>
      <Table label="Trials">
        <thead>
          <tr>
            <th>Trial</th>
            <th>State</th>
            <th className="right">Value</th>
            {anyError && <th>Error</th>}
            {axes.map(({ name, label }) => (
              <th key={name} className="right">
                {label}
              </th>
            ))}
            <th className="right">Time</th>
          </tr>
        </thead>
        <tbody>
          {study.trials
            .toSorted((a, b) => ORDERS[order](a, b, signOf(study)))
            .slice(0, shown)
            .map((trial) => (
              <tr key={trial.number} data-selected={trial.number === chosen?.number}>
                <td>
                  <div className="row nowrap actions">
                    <Button
                      variant="quiet"
                      className="trial-number number"
                      aria-label={`Mark trial ${trial.number}`}
                      onClick={() => onChoose(trial.number)}
                    >
                      {trial.number}
                    </Button>
                    <TrialMenu trial={trial} onAdopt={onAdopt} />
                  </div>
                </td>
                <td>
                  <State state={trial.state} />
                </td>
                <td className="right number">{formatNumber(trial.value)}</td>
                {anyError && (
                  <td className="trial-error truncate muted" title={trial.error ?? undefined}>
                    {trial.error}
                  </td>
                )}
                {axes.map(({ name }) => (
                  <td key={name} className="right number muted" title={formatSetting(trial.params[name])}>
                    {formatParam(trial.params[name])}
                  </td>
                ))}
                <td className="right number muted">
                  {trial.seconds === null ? MISSING : formatDuration(trial.seconds)}
                </td>
              </tr>
            ))}
        </tbody>
      </Table>
      {study.trials.length > shown && (
        <div className="card-body">
          <Button onClick={() => setShown(shown * 3)}>Show more</Button>
        </div>
      )}
    </Card>
  );
}
