import { useQuery } from "@tanstack/react-query";
import { Copy } from "lucide-react";
import { useState } from "react";
import { bestRun, type Experiment, experimentsQuery, hasModels } from "@/api/experiments";
import { useAddress } from "@/lib/address";
import { IconButton } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { copyText } from "@/ui/Code";
import { Facts } from "@/ui/Data";
import { Select } from "@/ui/Field";
import { Notice } from "@/ui/Notice";
import { Loaded } from "@/ui/States";
import { EvaluateCurrentButton } from "./Actions";
import { Difference } from "./Difference";
import { Listing } from "./Listing";
import { sourceLines } from "./lines";
import { codeQuery, type PinnedCode, short } from "./queries";

const MOST_CHOICES = 200;

function Versions({ code }: { code: PinnedCode }) {
  const { digest, git_commit, git_dirty, plugins, data, packages } = code;
  const commit = git_commit ? `${git_commit}${git_dirty ? ", with uncommitted changes" : ""}` : "none";
  const fields = {
    digest: short(digest ?? ""),
    "git commit": commit,
    ...Object.fromEntries(plugins.map(({ name, location }) => [name, location])),
  };
  const digests = Object.fromEntries(Object.entries(data).map(([path, each]) => [path, short(each)]));
  return (
    <div className="columns">
      <Card title="Pinned code" hint="All its runs, evaluations and videos use this version.">
        <Facts fields={fields} />
      </Card>
      <div className="stack">
        {Object.keys(data).length > 0 && (
          <Card title="Data files" hint="By the start of their SHA-256.">
            <Facts fields={digests} />
          </Card>
        )}
        {Object.keys(packages).length > 0 && (
          <Card title="Installed packages">
            <Facts fields={packages} />
          </Card>
        )}
      </div>
    </div>
  );
}

function Source({ code: { files, plugins } }: { code: PinnedCode }) {
  const paths = Object.keys(files);
  const [chosen, choose] = useState(paths.find((each) => plugins.some(({ name }) => name === each)));
  const path = chosen ?? paths[0];
  if (path === undefined) return null;
  const text = files[path] ?? "";
  const actions = (
    <>
      {paths.length > 1 && (
        <Select
          aria-label="File"
          value={path}
          options={paths.map((each) => [each, each])}
          onChange={choose}
        />
      )}
      <IconButton label={`Copy ${path}`} icon={Copy} onClick={() => copyText(text)} />
    </>
  );
  return (
    <Card title="Source" hint={paths.length === 1 && path} actions={actions}>
      <Listing key={path} label={path} lines={sourceLines(text)} />
    </Card>
  );
}

/** By default from the newest earlier experiment on its environment that has other code. */
function Changes({ experiment }: { experiment: Experiment }) {
  const [params, update] = useAddress();
  const filters = { env_id: [experiment.env_id ?? ""], source: "trained" as const, limit: MOST_CHOICES };
  const listed = useQuery(experimentsQuery(filters)).data?.items ?? [];
  const others = listed.filter(({ id, code }) => code && id !== experiment.id);
  const previous = others.find(
    ({ code, created_at }) => created_at < experiment.created_at && code?.digest !== experiment.code?.digest,
  );
  const against = params.get("against") ?? previous?.id;
  const query = useQuery({ ...codeQuery(experiment.id, against), enabled: against !== undefined });
  if (!against && others.length === 0) return null;
  const options = others.map(({ id, name, code }) => [id, `${name} (${short(code?.digest ?? "")})`] as const);
  const unlisted = others.some(({ id }) => id === against)
    ? []
    : [[against ?? "", against ?? "Choose one"] as const];
  const choice = (
    <Select
      aria-label="Experiment to show the difference from"
      value={against ?? ""}
      options={[...unlisted, ...options]}
      onChange={(id) => update({ against: id })}
    />
  );
  return (
    <Card title="Difference" hint="From another experiment’s code to this one’s." actions={choice}>
      {against ? (
        <Loaded query={query}>
          {({ difference }) => difference && <Difference difference={difference} />}
        </Loaded>
      ) : (
        <p className="muted">No earlier experiment on {experiment.env_id} has other code.</p>
      )}
    </Card>
  );
}

function ChangedSince({ experiment, code }: { experiment: Experiment; code: PinnedCode }) {
  const [, update] = useAddress();
  const changed = code.plugins.filter(({ changed_since }) => changed_since).map(({ name }) => name);
  const best = hasModels(experiment) ? bestRun(experiment) : undefined;
  if (changed.length === 0) return null;
  return (
    <Notice tone="info" title={`Changed since: ${changed.join(", ")}`}>
      <p>This experiment keeps the version below. A new one gets the version that was saved last.</p>
      {best?.status === "finished" && (
        <div>
          <EvaluateCurrentButton runId={best.id} onQueued={() => update({ tab: "models", run: best.id })} />
        </div>
      )}
    </Notice>
  );
}

export function CodeTab({ experiment }: { experiment: Experiment }) {
  return (
    <Loaded query={useQuery(codeQuery(experiment.id))}>
      {(code) => (
        <>
          {!code.recorded && (
            <Notice tone="warn">
              It was pinned after it had begun to train, so its earlier results may be of other code.
            </Notice>
          )}
          <ChangedSince experiment={experiment} code={code} />
          <Versions code={code} />
          <Changes experiment={experiment} />
          <Source key={experiment.id} code={code} />
        </>
      )}
    </Loaded>
  );
}
