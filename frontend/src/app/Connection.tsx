import { connection } from "@/api/live";
import { Spinner } from "@/ui/Button";

const STATES = {
  connecting: { label: "Connecting", tone: "neutral" },
  live: { label: "Live", tone: "good" },
  lost: { label: "Offline", tone: "warn" },
};

export function ConnectionLight() {
  const { label, tone } = STATES[connection.useValue()];
  return (
    <span className="connection-light small muted" data-tone={tone}>
      {label}
    </span>
  );
}

export function ConnectionBanner() {
  return (
    <div role="status">
      {connection.useValue() === "lost" && (
        <div className="connection-banner notice" data-tone="warn">
          <Spinner />
          <p>
            <strong>Connection lost.</strong> The page will catch up when the server is back.
          </p>
        </div>
      )}
    </div>
  );
}
