import { type ReactNode, useId } from "react";

interface CardProps {
  title: string;
  hint?: ReactNode;
  actions?: ReactNode;
  /** Leaves out the padding, for tables. */
  flush?: boolean;
  children: ReactNode;
}

export function Card({ title, hint, actions, flush, children }: CardProps) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <div className="card-header row">
        <h2 id={id}>{title}</h2>
        {hint && <span className="muted small">{hint}</span>}
        {actions && <div className="row push">{actions}</div>}
      </div>
      {flush ? children : <div className="card-body stack">{children}</div>}
    </section>
  );
}
