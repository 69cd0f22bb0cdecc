import { ArchiveRestore, Ban, FileDown, GitCompareArrows, Trash2, X } from "lucide-react";
import { useState } from "react";
import { ExportDialog } from "@/features/imports/ExportDialog";
import { plural } from "@/lib/format";
import { Button, IconButton, LinkButton } from "@/ui/Button";
import { useCancel, useRestore, useTrash } from "./actions";

interface SelectionBarProps {
  ids: readonly string[];
  inTrash: boolean;
  onClear: () => void;
}

export function SelectionBar({ ids, inTrash, onClear }: SelectionBarProps) {
  const [exporting, setExporting] = useState(false);
  const [cancel, trash, restore] = [useCancel(), useTrash(), useRestore()];
  const thenClear = { onSuccess: onClear };
  return (
    <section className="selection-bar floating row" aria-label="Selection">
      <strong className="number">{ids.length} selected</strong>
      {inTrash ? (
        <Button
          writes
          icon={ArchiveRestore}
          busy={restore.isPending}
          onClick={() => restore.mutate(ids, thenClear)}
        >
          Restore
        </Button>
      ) : (
        <>
          <LinkButton variant="primary" icon={GitCompareArrows} to={`/compare?experiments=${ids.join(",")}`}>
            Compare
          </LinkButton>
          <Button icon={FileDown} onClick={() => setExporting(true)}>
            Export
          </Button>
          <Button writes icon={Ban} busy={cancel.isPending} onClick={() => cancel.mutate(ids, thenClear)}>
            Cancel runs
          </Button>
          <Button
            writes
            variant="danger"
            icon={Trash2}
            busy={trash.isPending}
            onClick={() => trash.mutate(ids, thenClear)}
          >
            Delete
          </Button>
        </>
      )}
      <IconButton label="Clear the selection" icon={X} onClick={onClear} />
      {exporting && (
        <ExportDialog
          subject={plural(ids.length, "experiment")}
          experiments={ids}
          onClose={() => setExporting(false)}
        />
      )}
    </section>
  );
}
