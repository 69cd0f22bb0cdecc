import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, errorAt, unwrap } from "@/api/client";
import type { Fields } from "@/lib/objects";
import { FormDialog } from "@/ui/Dialog";
import { Field, TextField } from "@/ui/Field";

interface ZooDialogProps {
  /** What the form has chosen so far. */
  algo?: string;
  envId?: string;
  onRead: (submission: Fields, warnings: string[]) => void;
  onClose: () => void;
}

export function ZooDialog({ onRead, onClose, ...initial }: ZooDialogProps) {
  const [yaml, setYaml] = useState("");
  const [algo, setAlgo] = useState(initial.algo ?? "");
  const [envId, setEnvId] = useState(initial.envId ?? "");
  const read = useMutation({
    mutationFn: () =>
      unwrap(
        api.POST("/api/v1/specs/from-zoo", { body: { yaml, algo: algo || null, env_id: envId || null } }),
      ),
    onSuccess: ({ submission, warnings }) => {
      onRead(submission, warnings);
      onClose();
    },
    meta: { showsError: true },
  });
  return (
    <FormDialog
      wide
      title="Fill in from RL Zoo"
      submitLabel="Fill in the form"
      request={read}
      onSubmit={read.mutate}
      onClose={onClose}
    >
      <Field
        label="RL Zoo YAML"
        help="A hyperparameter file, one entry of it, or a run’s config.yml or args.yml."
        error={errorAt(read.error, "yaml")}
      >
        {(control) => (
          <textarea
            className="yaml input mono"
            rows={12}
            required
            spellCheck={false}
            value={yaml}
            onChange={(event) => setYaml(event.target.value)}
            {...control}
          />
        )}
      </Field>
      <div className="fields halves">
        <TextField
          label="Its algorithm"
          placeholder="ppo"
          error={errorAt(read.error, "algo")}
          value={algo}
          onChange={setAlgo}
        />
        <TextField
          label="Its environment"
          placeholder="needed if the file has several"
          error={errorAt(read.error, "env_id")}
          value={envId}
          onChange={setEnvId}
        />
      </div>
    </FormDialog>
  );
}
