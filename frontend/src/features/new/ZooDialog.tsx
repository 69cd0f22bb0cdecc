import { api, unwrap } from "@/api/client";
import type { Fields } from "@/lib/objects";
import { FormDialog } from "@/ui/Dialog";
import { TextAreaField, TextField, useTexts } from "@/ui/Field";

interface ZooDialogProps {
  /** What the form has chosen so far. */
  algo?: string;
  envId?: string;
  onRead: (submission: Fields, warnings: string[]) => void;
  onClose: () => void;
}

export function ZooDialog({ onRead, onClose, ...initial }: ZooDialogProps) {
  const [{ yaml, algo, env_id }, bound] = useTexts({
    yaml: "",
    algo: initial.algo ?? "",
    env_id: initial.envId ?? "",
  });
  const read = () =>
    unwrap(
      api.POST("/api/v1/specs/from-zoo", { body: { yaml, algo: algo || null, env_id: env_id || null } }),
    );
  return (
    <FormDialog
      wide
      title="Fill in from RL Zoo"
      submitLabel="Fill in the form"
      send={read}
      onDone={({ submission, warnings }) => onRead(submission, warnings)}
      onClose={onClose}
    >
      <TextAreaField
        label="RL Zoo YAML"
        help="A hyperparameter file, one entry of it, or a run’s config.yml or args.yml."
        className="yaml mono"
        rows={12}
        required
        spellCheck={false}
        {...bound("yaml")}
      />
      <div className="fields halves">
        <TextField label="Its algorithm" placeholder="ppo" {...bound("algo")} />
        <TextField
          label="Its environment"
          placeholder="needed if the file has several"
          {...bound("env_id")}
        />
      </div>
    </FormDialog>
  );
}
