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

export function Warnings({ messages, tone = "warn" }: { messages: readonly string[]; tone?: Tone }) {
  if (messages.length === 0) return null;
  return (
    <Notice tone={tone}>
      {[...new Set(messages)].map((message) => (
        <p key={message}>{message}</p>
      ))}
    </Notice>
  );
}
