import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef, useState } from "react";
import { useSendOnce } from "@/lib/hooks";
import { COMMON_LABELS, placeOf, problemsOf, sentenceOf } from "@/lib/problems";
import { Button, IconButton } from "./Button";
import { Refusal } from "./Field";
import { Warnings } from "./Notice";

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

interface FormDialogProps<Answer> extends DialogProps {
  submitLabel: string;
  send: () => Promise<Answer>;
  /** Called just before it closes. */
  onDone?: (answer: Answer) => void;
}

/** Sends a request once and closes, or stays open and shows why it was refused. */
export function FormDialog<Answer>({
  submitLabel,
  send,
  onDone,
  children,
  ...dialog
}: FormDialogProps<Answer>) {
  const request = useSendOnce({
    mutationFn: send,
    onSuccess(answer) {
      onDone?.(answer);
      dialog.onClose();
    },
  });
  const [labels] = useState(() => new Map<string, string>());
  const problems = problemsOf(request.error);
  const places = new Set(problems.flatMap((problem) => placeOf(problem, labels) ?? []));
  const sentences = problems.map((problem) => sentenceOf(problem, new Map([...COMMON_LABELS, ...labels])));
  return (
    <Dialog {...dialog}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          request.send();
        }}
      >
        <Refusal value={{ problems, labels }}>{children}</Refusal>
        {request.error && (
          <div className={places.size === problems.length ? "said-at-field" : undefined}>
            <Warnings tone="bad" messages={sentences} />
          </div>
        )}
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
