import { useMutation, useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useState } from "react";
import { api, fetchJson, type Schemas, unwrap } from "@/api/client";
import { isActive, onRun, type Run } from "@/api/experiments";
import { downloadUrl } from "@/lib/download";
import { formatBytes, formatNumber, plural } from "@/lib/format";
import { SITE_ROOT } from "@/lib/site";
import { Button } from "@/ui/Button";
import { Code } from "@/ui/Code";
import { Dialog } from "@/ui/Dialog";
import { Segmented } from "@/ui/Field";
import { Notice, Warnings } from "@/ui/Notice";
import { Loaded } from "@/ui/States";
import { CheckpointField } from "./CheckpointField";
import { RunField } from "./RunField";

type ModelFile = Schemas["FormatView"];

const FORMATS: Record<ModelFile["format"], { label: string; about: string }> = {
  bundle: {
    label: "Bundle",
    about: "Complete in itself: weights, normaliser, spec and a model card. Holds no pickle.",
  },
  onnx: {
    label: "ONNX",
    about:
      "Plays deterministic actions with onnxruntime alone. Normalisation and action scaling are in the graph.",
  },
  sb3: { label: "Stable-Baselines3", about: "Opens with SB3’s own load, to predict or to train on." },
};

function scoreLine({ score, deterministic, evaluation }: ModelFile): string | null {
  const actions = deterministic ? "deterministic actions" : "sampled actions";
  if (score !== null) {
    const episodes = evaluation ? ` over ${plural(evaluation.episodes, "episode")}` : "";
    return `It plays ${actions}, which scored ${formatNumber(score)}${episodes}.`;
  }
  if (!evaluation) return null;
  const state = isActive(evaluation)
    ? (evaluation.waiting ?? "Their own score is being measured.")
    : `Their own score could not be measured. ${evaluation.error ?? "The evaluation was cancelled."}`;
  return `It plays ${actions}, and the checkpoint’s score is of sampled ones. ${state}`;
}

function FileDetails({ file }: { file: ModelFile }) {
  const url = SITE_ROOT + file.url;
  // Asking for one byte waits for a worker to make the file, and brings any refusal here and not to a download.
  const download = useMutation({
    mutationFn: () => fetchJson(url, { headers: { Range: "bytes=0-0" } }),
    onSuccess: () => downloadUrl(url, file.filename),
    meta: { showsError: true },
  });
  if (!file.available) return <Warnings messages={[file.reason ?? ""]} />;
  const score = scoreLine(file);
  return (
    <>
      <p className="muted small">{FORMATS[file.format].about}</p>
      {score && <p>{score}</p>}
      <Code label="the snippet">{file.snippet}</Code>
      {download.error && <Notice tone="bad">{download.error.message}</Notice>}
      <div className="row nowrap">
        <div className="wrap small">
          <code>{file.filename}</code>{" "}
          {file.size !== null && <span className="muted number">{formatBytes(file.size)}</span>}
          <p className="muted">
            {file.sha256 ? (
              <>
                SHA-256 <code>{file.sha256}</code>
              </>
            ) : (
              "Made at its first download, which takes a few seconds."
            )}
          </p>
        </div>
        <Button
          variant="primary"
          className="push"
          icon={Download}
          busy={download.isPending}
          onClick={() => download.mutate()}
        >
          Download
        </Button>
      </div>
    </>
  );
}

interface ModelDialogProps {
  runs: readonly Run[];
  /** Chosen at first. */
  run: Run;
  checkpoint?: string;
  onClose: () => void;
}

export function ModelDialog({ runs, onClose, ...initial }: ModelDialogProps) {
  const [{ run, checkpoint = "" }, choose] = useState(initial);
  const [format, setFormat] = useState<ModelFile["format"]>("bundle");
  const params = { ...onRun(run.id).params, query: { checkpoint: checkpoint || undefined } };
  const files = useQuery({
    queryKey: ["run", run.id, "formats", checkpoint],
    queryFn: async () => (await unwrap(api.GET("/api/v1/runs/{run_id}/model/formats", { params }))).items,
    meta: { liveInterval: 1000 },
  });
  return (
    <Dialog wide title="Download a model" onClose={onClose}>
      <div className="fields halves">
        <RunField runs={runs} value={run} onChange={(run) => choose({ run })} />
        <CheckpointField
          runId={run.id}
          value={checkpoint}
          onChange={(checkpoint) => choose({ run, checkpoint })}
        />
      </div>
      <Loaded query={files} height={360}>
        {(items) => (
          <>
            <Segmented
              label="Format"
              value={format}
              options={items.map((file) => [file.format, FORMATS[file.format].label])}
              barred={items.filter(({ available }) => !available).map((file) => file.format)}
              onChange={setFormat}
            />
            {items.map((file) => file.format === format && <FileDetails key={file.url} file={file} />)}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
