import { useState } from "react";
import { addSeeds } from "@/api/experiments";
import { FormDialog } from "@/ui/Dialog";
import { CountField } from "@/ui/Field";

export function AddSeedsDialog({ experimentId, onClose }: { experimentId: string; onClose: () => void }) {
  const [count, setCount] = useState("2");
  return (
    <FormDialog
      title="Add seeds"
      submitLabel="Add and train"
      send={() => addSeeds(experimentId, Number(count))}
      onClose={onClose}
    >
      <CountField
        label="How many"
        path="count"
        help="The same spec, on the seeds that follow the highest so far."
        value={count}
        onChange={setCount}
      />
    </FormDialog>
  );
}
