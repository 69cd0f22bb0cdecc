import { Download } from "lucide-react";
import { useState } from "react";
import { API_ROOT } from "@/api/client";
import type { Run } from "@/api/experiments";
import { withChanges } from "@/lib/address";
import { Dialog } from "@/ui/Dialog";
import { CheckpointField } from "./CheckpointField";
import { RunField } from "./RunField";

interface ModelDialogProps {
  runs: readonly Run[];
  /** Chosen at first. */
  run: Run;
  checkpoint?: string;
  onClose: () => void;
}

export function ModelDialog({ runs, onClose, ...initial }: ModelDialogProps) {
  const [run, setRun] = useState(initial.run);
  const [checkpoint, setCheckpoint] = useState(initial.checkpoint ?? "");
  return (
    <Dialog wide title="Download a model" onClose={onClose}>
      <div className="fields halves">
        <RunField
          runs={runs}
          value={run}
          onChange={(chosen) => {
            setRun(chosen);
            setCheckpoint("");
          }}
        />
        <CheckpointField runId={run.id} value={checkpoint} onChange={setCheckpoint} />
      </div>
      <div className="row dialog-actions">
        <a
          className="button primary"
          href={`${API_ROOT}/runs/${run.id}/model?${withChanges("", { checkpoint })}`}
          download
        >
          <Download />
          Download
        </a>
      </div>
    </Dialog>
  );
}
