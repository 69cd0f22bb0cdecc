import { Copy } from "lucide-react";
import { IconButton } from "./Button";
import { toast } from "./Toasts";

/** The Clipboard API exists only on HTTPS and localhost; a lab's server is often neither. */
function copyBySelection(text: string): boolean {
  const write = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", write, { once: true });
  return document.execCommand("copy");
}

export async function copyText(text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    if (!copyBySelection(text)) return toast("bad", "The browser did not allow copying.");
  }
  toast("good", "Copied");
}

export function Code({ label, children }: { label: string; children: string }) {
  return (
    <figure className="code" aria-label={label}>
      <pre tabIndex={0}>{children}</pre>
      <IconButton label={`Copy ${label}`} icon={Copy} onClick={() => copyText(children)} />
    </figure>
  );
}
