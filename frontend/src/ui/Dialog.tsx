import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { Button, IconButton } from "./Button";
import { Notice } from "./Notice";

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, wide, onClose, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    const opener = document.activeElement;
    ref.current?.showModal();
    ref.current?.querySelector<HTMLElement>("input, textarea, select")?.focus();
    return () => {
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  return (
    <dialog ref={ref} className={wide ? "dialog wide" : "dialog"} aria-labelledby={id} onClose={onClose}>
      <div className="stack">
        <div className="row nowrap">
          <h2 id={id} className="truncate">
            {title}
          </h2>
          <IconButton label="Close" icon={X} className="push" onClick={onClose} />
        </div>
        {children}
      </div>
    </dialog>
  );
}

interface FormDialogProps extends DialogProps {
  submitLabel: string;
  /** The mutation that submitting starts. */
  request: { isPending: boolean; error: Error | null };
  onSubmit: () => void;
}

export function FormDialog({ submitLabel, request, onSubmit, children, ...dialog }: FormDialogProps) {
  return (
    <Dialog {...dialog}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit();
        }}
      >
        {children}
        {request.error && <Notice tone="bad">{request.error.message}</Notice>}
        <div className="row dialog-actions">
          <Button onClick={dialog.onClose}>Not now</Button>
          <Button type="submit" variant="primary" busy={request.isPending}>
            {submitLabel}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
