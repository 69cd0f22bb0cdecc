import { Ban, Check, CircleDot, Clock, Pause, X } from "lucide-react";

const STATUSES = {
  queued: { icon: Clock, tone: "neutral" },
  running: { icon: CircleDot, tone: "info" },
  paused: { icon: Pause, tone: "warn" },
  finished: { icon: Check, tone: "good" },
  failed: { icon: X, tone: "bad" },
  cancelled: { icon: Ban, tone: "neutral" },
};

export function StatusBadge({ status }: { status: keyof typeof STATUSES }) {
  const { icon: Icon, tone } = STATUSES[status];
  return (
    <span className="status" data-tone={tone}>
      <Icon />
      {status}
    </span>
  );
}

export function Progress({ share, label }: { share: number; label: string }) {
  const percent = Math.floor(Math.min(1, share) * 100);
  return (
    <div className="progress" role="progressbar" aria-label={label} aria-valuenow={percent}>
      <div style={{ width: `${percent}%` }} />
    </div>
  );
}
