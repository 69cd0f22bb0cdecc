import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, type LucideIcon, RotateCw } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./Button";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  tone?: "neutral" | "bad";
  actions?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, tone = "neutral", actions, children }: EmptyProps) {
  return (
    <div className="empty" data-tone={tone}>
      <div className="empty-icon">
        <Icon />
      </div>
      <h2>{title}</h2>
      {children && <p>{children}</p>}
      {actions && <div className="row">{actions}</div>}
    </div>
  );
}

export function Failure({ error, onRetry }: { error: Error; onRetry: () => void }) {
  const retry = (
    <Button icon={RotateCw} onClick={() => onRetry()}>
      Try again
    </Button>
  );
  return (
    <div role="alert">
      <Empty icon={CircleAlert} tone="bad" title="This could not be loaded" actions={retry}>
        {error.message}
      </Empty>
    </div>
  );
}

export function Skeleton({ height = 160 }: { height?: number }) {
  return <div className="skeleton" style={{ height }} role="status" aria-label="Loading" />;
}

interface LoadedProps<T> {
  query: Pick<UseQueryResult<T>, "data" | "error"> & { refetch: () => unknown };
  height?: number;
  children: (data: T) => ReactNode;
}

/** A query's data, or else its loading or error state. Data already loaded stays through a failed refresh. */
export function Loaded<T>({ query, height, children }: LoadedProps<T>) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <Failure error={query.error} onRetry={query.refetch} /> : <Skeleton height={height} />;
}
