import { useMutation, useQueries, useQuery } from "@tanstack/react-query";
import { Download, FileDown, GitCompareArrows, Trash2 } from "lucide-react";
import { Link, useNavigate, useParams } from "react-router";
import { API_ROOT, api, unwrap } from "@/api/client";
import { allTags, tagsQuery } from "@/api/curves";
import { isActive, type Status } from "@/api/experiments";
import { AblationCard } from "@/features/ablations/AblationCard";
import { ProjectBreadcrumb } from "@/features/experiment/Breadcrumb";
import { Found } from "@/features/experiment/Found";
import { type Action, actionsFor } from "@/features/experiment/Steering";
import { useTrash } from "@/features/experiments/actions";
import { saveResults } from "@/features/experiments/listView";
import { useAddress } from "@/lib/address";
import { downloadUrl } from "@/lib/download";
import { formatCount, formatPercent, plural } from "@/lib/format";
import { waitingTone } from "@/lib/waiting";
import { Button, IconButton, LinkButton } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Code } from "@/ui/Code";
import { Ago, Stat, Stats } from "@/ui/Data";
import { Select } from "@/ui/Field";
import { Notice, Warnings } from "@/ui/Notice";
import { Page } from "@/ui/Page";
import { Loaded } from "@/ui/States";
import { Progress, StatusBadge } from "@/ui/Status";
import { CellsTable } from "./CellsTable";
import { type Grid, gridFileQuery, gridQuery, onGrid, runCount } from "./queries";

const ERRORS_SHOWN = 3;

function Actions({ grid: { id, runs, experiments } }: { grid: Grid }) {
  const navigate = useNavigate();
  const trash = useTrash();
  const steer = useMutation({
    mutationFn: (action: Action) => unwrap(api.POST(`/api/v1/grids/{grid_id}/${action}`, onGrid(id))),
  });
  return (
    <>
      {actionsFor(Object.keys(runs) as Status[]).map(({ action, label, icon }) => (
        <Button
          key={action}
          writes
          icon={icon}
          busy={steer.isPending && steer.variables === action}
          onClick={() => steer.mutate(action)}
        >
          {label}
        </Button>
      ))}
      <Button icon={FileDown} onClick={() => saveResults(new URLSearchParams({ grid: id }))}>
        Results as CSV
      </Button>
      {experiments.length > 1 && (
        <LinkButton icon={GitCompareArrows} to={`/compare?experiments=${experiments.join(",")}`}>
          Compare
        </LinkButton>
      )}
      <IconButton
        writes
        label="Delete"
        icon={Trash2}
        busy={trash.isPending}
        onClick={() => trash.mutate(experiments, { onSuccess: () => void navigate("/") })}
      />
    </>
  );
}

function Overview({ grid }: { grid: Grid }) {
  const { cells, experiments, runs, varied, document, progress } = grid;
  const axes = document.grid as Record<string, unknown[]>;
  const states = Object.entries(runs).map(([status, count]) => `${formatCount(count)} ${status}`);
  const deleted = cells.length - experiments.length;
  return (
    <Stats>
      <Stat
        label="Experiments"
        value={formatCount(experiments.length) + (deleted ? ` of ${formatCount(cells.length)}` : "")}
        detail={varied.map((path) => `${axes[path]?.length} ${path.split(".").at(-1)}`).join(" × ")}
      />
      <Stat label="Runs" value={formatCount(runCount(runs))} detail={states.join(", ")} />
      {isActive(grid) && (
        <Stat
          label="Progress"
          value={formatPercent(progress)}
          detail={<Progress share={progress} label="Grid" />}
        />
      )}
    </Stats>
  );
}

function Failures({ grid: { cells, runs } }: { grid: Grid }) {
  if (!runs.failed) return null;
  const errors = [...new Set(cells.flatMap((cell) => cell.errors))].slice(0, ERRORS_SHOWN);
  return (
    <Notice tone="bad" title={`${plural(runs.failed, "run")} failed`}>
      {errors.map((error) => {
        const [first, ...more] = cells.filter((cell) => cell.errors.includes(error));
        return (
          <p key={error}>
            <Link to={`/experiments/${first?.experiment_id}`}>{first?.name}</Link>
            {more.length > 0 && ` and ${more.length} more`}: {error}
          </p>
        );
      })}
    </Notice>
  );
}

function Scores({ grid: { id, experiments } }: { grid: Grid }) {
  const [params, update] = useAddress();
  const [metric, tag] = [params.get("metric"), params.get("score")];
  const ends = new Set([...experiments.slice(0, 1), ...experiments.slice(-1)]);
  const tags = useQueries({ queries: [...ends].map(tagsQuery), combine: allTags });
  function choose(choice: string) {
    const [kind, name] = JSON.parse(choice);
    update({ metric: null, score: null, ...(kind && { [kind]: name }) });
  }
  const option = (kind: string, name: string, label: string) =>
    [JSON.stringify([kind, name]), label] as const;
  return (
    <AblationCard
      subject={{ grid: id, metric, tag }}
      controls={({ metrics }) => (
        <Select
          aria-label="Score"
          value={JSON.stringify(metric ? ["metric", metric] : tag ? ["score", tag] : ["", ""])}
          options={[
            option("", "", "Final score"),
            ...metrics.map((key) => option("metric", key, `Final ${key}`)),
            ...[...new Set([...tags, ...(tag ? [tag] : [])])].map((each) =>
              option("score", each, `Last tenth of ${each}`),
            ),
          ]}
          onChange={choose}
        />
      )}
    />
  );
}

function File({ grid }: { grid: Grid }) {
  const save = (
    <Button icon={Download} onClick={() => downloadUrl(`${API_ROOT}/grids/${grid.id}/file`, "")}>
      Download
    </Button>
  );
  return (
    <Card
      title="Its file"
      hint="Give it to rldeck train, and only what is missing is trained."
      actions={save}
    >
      <Loaded query={useQuery(gridFileQuery(grid))}>
        {(text) => <Code label="the grid's file">{text}</Code>}
      </Loaded>
    </Card>
  );
}

function GridView({ grid }: { grid: Grid }) {
  const { name, project, status, algos, env_ids, submitted_at, waiting } = grid;
  const environments = env_ids.length > 4 ? plural(env_ids.length, "environment") : env_ids.join(", ");
  return (
    <Page
      title={name}
      above={<ProjectBreadcrumb project={project} />}
      beside={<StatusBadge status={status} />}
      below={
        <span>
          Grid · {algos.join(", ").toUpperCase()} · {environments} · Last run <Ago time={submitted_at} />
        </span>
      }
      actions={<Actions grid={grid} />}
    >
      <Overview grid={grid} />
      {waiting && <Warnings tone={waitingTone([waiting])} messages={[waiting]} />}
      <Failures grid={grid} />
      <Scores grid={grid} />
      <CellsTable grid={grid} />
      <File grid={grid} />
    </Page>
  );
}

export function GridPage() {
  const { id = "" } = useParams();
  return (
    <Found noun="grid" query={useQuery(gridQuery(id))}>
      {(grid) => <GridView grid={grid} />}
    </Found>
  );
}
