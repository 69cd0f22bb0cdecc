import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { onExperiment } from "@/api/experiments";
import { FormDialog } from "@/ui/Dialog";
import { TextField } from "@/ui/Field";

export function AddSeedsDialog({ experimentId, onClose }: { experimentId: string; onClose: () => void }) {
  const [count, setCount] = useState("2");
  const add = useMutation({
    mutationFn: () =>
      unwrap(
        api.POST("/api/v1/experiments/{experiment_id}/seeds", {
          ...onExperiment(experimentId),
          body: { count: Number(count) },
        }),
      ),
    onSuccess: onClose,
    meta: { showsError: true },
  });
  return (
    <FormDialog
      title="Add seeds"
      submitLabel="Add and train"
      request={add}
      onSubmit={add.mutate}
      onClose={onClose}
    >
      <TextField
        label="How many"
        help="The same spec, on the seeds that follow the highest so far."
        type="number"
        min={1}
        required
        value={count}
        onChange={setCount}
      />
    </FormDialog>
  );
}
