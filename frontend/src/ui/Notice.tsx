import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

export const TONE_ICONS = { info: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };
export type Tone = keyof typeof TONE_ICONS;

export function Notice({ tone, title, children }: { tone: Tone; title?: string; children?: ReactNode }) {
  const Icon = TONE_ICONS[tone];
  return (
    <div className="notice" data-tone={tone} role={tone === "bad" ? "alert" : "note"}>
      <Icon />
      <div className="stack tight">
        {title && <strong>{title}</strong>}
        {children}
      </div>
    </div>
  );
}

/** The server's texts mark code with backticks. */
export function Marked({ text }: { text: string }): ReactNode {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

export function Warnings({ messages, tone = "warn" }: { messages: readonly string[]; tone?: Tone }) {
  if (messages.length === 0) return null;
  return (
    <Notice tone={tone}>
      {[...new Set(messages)].map((message) => (
        <p key={message}>
          <Marked text={message} />
        </p>
      ))}
    </Notice>
  );
}
