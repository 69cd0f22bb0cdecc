import { Trash2 } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { Button } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";

export function EmptyTrash() {
  const [asking, setAsking] = useState(false);
  const empty = () => unwrap(api.DELETE("/api/v1/trash"));
  return (
    <>
      <Button writes variant="danger" icon={Trash2} onClick={() => setAsking(true)}>
        Empty the trash
      </Button>
      {asking && (
        <FormDialog
          title="Empty the trash?"
          submitLabel="Delete for good"
          send={empty}
          onClose={() => setAsking(false)}
        >
          <p>
            Every experiment in the trash, whether or not the list shows it, is removed with its points,
            models and videos. Only a model that another experiment trains on from is kept for it. This cannot
            be undone.
          </p>
        </FormDialog>
      )}
    </>
  );
}
