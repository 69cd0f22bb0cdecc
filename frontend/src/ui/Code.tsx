import { Copy } from "lucide-react";
import { IconButton } from "./Button";
import { toast } from "./Toasts";

/** The Clipboard API exists only on HTTPS and localhost; a lab's server is often neither. */
function copyBySelection(text: string): boolean {
  const write = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", write);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", write);
  return copied;
}

export async function copyText(text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    if (!copyBySelection(text)) return toast("bad", "The browser did not allow copying.");
  }
  toast("good", "Copied");
}

interface CodeProps {
  label: string;
  /** Shows the end of a long text first. */
  tail?: boolean;
  children: string;
}

export function Code({ label, tail, children }: CodeProps) {
  return (
    <figure className={tail ? "code tail" : "code"} aria-label={label}>
      <pre tabIndex={0}>{children}</pre>
      <IconButton label={`Copy ${label}`} icon={Copy} onClick={() => copyText(children)} />
    </figure>
  );
}
