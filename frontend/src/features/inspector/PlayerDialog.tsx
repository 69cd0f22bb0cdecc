import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import {
  bestRun,
  type Experiment,
  experimentQuery,
  experimentsQuery,
  hasModels,
  type Run,
} from "@/api/experiments";
import { CheckpointField } from "@/features/models/CheckpointField";
import { RunField } from "@/features/models/RunField";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { SelectField } from "@/ui/Field";

interface PlayerDialogProps {
  experiment: Experiment;
  run: Run;
  onPick: (run: string, checkpoint: string) => void;
  onClose: () => void;
}

/** The best of the other seeds, since a model beside itself shows nothing. */
function rivalOf(experiment: Experiment, run: Run): Run {
  const runs = experiment.runs.filter(({ id, score }) => score && id !== run.id);
  return bestRun({ ...experiment, runs }) ?? run;
}

export function PlayerDialog({ experiment: own, run: ownRun, onPick, onClose }: PlayerDialogProps) {
  const [chosen, setChosen] = useState({ experiment: own.id, run: rivalOf(own, ownRun).id, checkpoint: "" });
  const others = useQuery(experimentsQuery({ env_id: [own.env_id ?? ""], limit: 200 })).data?.items ?? [];
  const experiment = useQuery(experimentQuery(chosen.experiment)).data;
  const run = experiment && (experiment.runs.find(({ id }) => id === chosen.run) ?? bestRun(experiment));
  return (
    <Dialog title="Side by side" onClose={onClose}>
      <p className="muted">Another checkpoint plays this episode from the same start.</p>
      <SelectField
        label="Experiment"
        value={chosen.experiment}
        options={[own, ...others.filter((each) => each.id !== own.id && hasModels(each))].map(
          ({ id, name }) => [id, name],
        )}
        onChange={(id) => setChosen({ experiment: id, run: "", checkpoint: "" })}
      />
      {experiment && run && (
        <>
          <RunField
            runs={experiment.runs}
            value={run}
            onChange={({ id }) => setChosen({ ...chosen, run: id, checkpoint: "" })}
          />
          <CheckpointField
            runId={run.id}
            value={chosen.checkpoint}
            onChange={(checkpoint) => setChosen({ ...chosen, checkpoint })}
          />
        </>
      )}
      <div className="row dialog-actions">
        <Button onClick={onClose}>Not now</Button>
        <Button variant="primary" disabled={!run} onClick={() => run && onPick(run.id, chosen.checkpoint)}>
          Play it
        </Button>
      </div>
    </Dialog>
  );
}
