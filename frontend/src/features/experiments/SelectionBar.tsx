import { ArchiveRestore, Ban, FileDown, GitCompareArrows, Trash2, X } from "lucide-react";
import { useState } from "react";
import { ExportDialog } from "@/features/imports/ExportDialog";
import { plural } from "@/lib/format";
import { Button, IconButton, LinkButton } from "@/ui/Button";
import { Checkbox } from "@/ui/Field";
import { useCancel, useRestore, useTrash } from "./actions";

interface ActionsProps {
  ids: readonly string[];
  inTrash: boolean;
  onUntick: (ids: readonly string[]) => void;
}

function Actions({ ids, inTrash, onUntick }: ActionsProps) {
  const [exporting, setExporting] = useState(false);
  const [cancel, trash, restore] = [useCancel(), useTrash(), useRestore()];
  const none = ids.length === 0;
  const doing = (action: typeof cancel) => ({
    writes: true,
    disabled: none,
    busy: action.isPending,
    onClick: () => action.mutate(ids, { onSuccess: () => onUntick(ids) }),
  });
  if (inTrash) {
    return (
      <Button icon={ArchiveRestore} {...doing(restore)}>
        Restore
      </Button>
    );
  }
  return (
    <>
      {!none && (
        <LinkButton variant="primary" icon={GitCompareArrows} to={`/compare?experiments=${ids.join(",")}`}>
          Compare
        </LinkButton>
      )}
      <Button icon={FileDown} disabled={none} onClick={() => setExporting(true)}>
        Export
      </Button>
      <Button icon={Ban} {...doing(cancel)}>
        Cancel runs
      </Button>
      <Button variant="danger" icon={Trash2} {...doing(trash)}>
        Delete
      </Button>
      {exporting && (
        <ExportDialog
          subject={plural(ids.length, "experiment")}
          experiments={ids}
          onClose={() => setExporting(false)}
        />
      )}
    </>
  );
}

interface SelectionBarProps extends Omit<ActionsProps, "ids"> {
  shown: readonly string[];
  /** Ticked under another filter, or on another page. */
  hidden: readonly string[];
}

/** Acts on the ticks that can be seen. It takes the others only when asked, and asks again when they change. */
export function SelectionBar({ shown, hidden, ...rest }: SelectionBarProps) {
  const [agreedTo, agree] = useState<string>();
  const including = agreedTo === hidden.join();
  const ids = including ? [...hidden, ...shown] : shown;
  return (
    <section className="selection-bar floating row" aria-label="Selection">
      <strong className="number">{ids.length} selected</strong>
      {hidden.length > 0 && (
        <Checkbox
          label={`Include ${hidden.length} out of sight`}
          checked={including}
          onChange={(checked) => agree(checked ? hidden.join() : undefined)}
        />
      )}
      <Actions ids={ids} {...rest} />
      <IconButton label="Clear the selection" icon={X} onClick={() => rest.onUntick([...shown, ...hidden])} />
    </section>
  );
}
