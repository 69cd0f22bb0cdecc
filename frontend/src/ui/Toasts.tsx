import { X } from "lucide-react";
import { createStore } from "@/lib/store";
import { Button, IconButton } from "./Button";
import { TONE_ICONS, type Tone } from "./Notice";

interface Toast {
  id: number;
  tone: Tone;
  message: string;
  action?: { label: string; run: () => void };
}

const LIFETIME_MS = 8000;
const toasts = createStore<Toast[]>([]);
let nextId = 0;

const dismiss = (id: number) => toasts.set(toasts.get().filter((other) => other.id !== id));

export function toast(tone: Tone, message: string, action?: Toast["action"]): void {
  const id = nextId++;
  toasts.set([...toasts.get().slice(-2), { id, tone, message, action }]);
  setTimeout(() => dismiss(id), LIFETIME_MS);
}

export function Toasts() {
  return (
    <div className="toasts stack tight" aria-live="polite">
      {toasts.useValue().map(({ id, tone, message, action }) => {
        const Icon = TONE_ICONS[tone];
        return (
          <div key={id} className="toast floating row nowrap" data-tone={tone}>
            <Icon />
            <span>{message}</span>
            {action && (
              <Button
                onClick={() => {
                  dismiss(id);
                  action.run();
                }}
              >
                {action.label}
              </Button>
            )}
            <IconButton label="Dismiss" icon={X} className="push" onClick={() => dismiss(id)} />
          </div>
        );
      })}
    </div>
  );
}
