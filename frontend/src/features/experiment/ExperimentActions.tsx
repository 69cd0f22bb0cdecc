import {
  Copy,
  Download,
  Ellipsis,
  FastForward,
  FileDown,
  GitCompareArrows,
  Pencil,
  Plus,
  Trash2,
} from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { bestRun, type Experiment, hasModels } from "@/api/experiments";
import { RunAgainButton } from "@/features/code/Actions";
import { useTrash } from "@/features/experiments/actions";
import { ExportDialog } from "@/features/imports/ExportDialog";
import { ModelDialog } from "@/features/models/ModelDialog";
import { Button, IconButton } from "@/ui/Button";
import { Menu, MenuItem } from "@/ui/Menu";
import { AddSeedsDialog } from "./AddSeedsDialog";
import { EditDialog } from "./EditDialog";
import { Steering } from "./Steering";

export function ExperimentActions({ experiment }: { experiment: Experiment }) {
  const { id, name, spec, source, runs, status } = experiment;
  const navigate = useNavigate();
  const trash = useTrash();
  const [dialog, setDialog] = useState<"edit" | "seeds" | "model" | "export" | null>(null);
  const close = () => setDialog(null);
  const best = hasModels(experiment) && bestRun(experiment);
  return (
    <>
      <Steering experiment={experiment} />
      {source === "trained" && (
        <Button writes icon={Plus} onClick={() => setDialog("seeds")}>
          Add seeds
        </Button>
      )}
      {source === "trained" && experiment.code && <RunAgainButton experimentId={id} />}
      {best && (
        <Button
          variant={status === "finished" ? "primary" : "plain"}
          icon={Download}
          onClick={() => setDialog("model")}
        >
          Download model
        </Button>
      )}
      <IconButton
        writes
        variant="plain"
        label="Edit name, labels and notes"
        icon={Pencil}
        onClick={() => setDialog("edit")}
      />
      <Menu trigger={<IconButton variant="plain" label="More actions" icon={Ellipsis} />}>
        <MenuItem icon={GitCompareArrows} onSelect={() => navigate(`/compare?experiments=${id}`)}>
          Compare with others
        </MenuItem>
        {spec && (
          <MenuItem writes icon={Copy} onSelect={() => navigate(`/new?clone=${id}`)}>
            Clone
          </MenuItem>
        )}
        {best && (
          <MenuItem
            writes
            icon={FastForward}
            onSelect={() => navigate(`/new?clone=${id}&from_run=${best.id}`)}
          >
            Train on from seed {best.seed}
          </MenuItem>
        )}
        <MenuItem icon={FileDown} onSelect={() => setDialog("export")}>
          Export data
        </MenuItem>
        <MenuItem
          writes
          icon={Trash2}
          onSelect={() => trash.mutate([id], { onSuccess: () => navigate("/") })}
        >
          Delete
        </MenuItem>
      </Menu>
      {dialog === "edit" && <EditDialog experiment={experiment} onClose={close} />}
      {dialog === "seeds" && <AddSeedsDialog experimentId={id} onClose={close} />}
      {dialog === "export" && <ExportDialog subject={name} experiments={[id]} onClose={close} />}
      {dialog === "model" && best && <ModelDialog runs={runs} run={best} onClose={close} />}
    </>
  );
}
