import type { ReactNode } from "react";
import { useTitle } from "@/lib/hooks";

interface PageProps {
  title: string;
  /** Above the title, such as a way back. */
  above?: ReactNode;
  beside?: ReactNode;
  below?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, above, beside, below, actions, children }: PageProps) {
  useTitle(title);
  return (
    <div className="stack">
      <header className="page-header">
        <div className="page-title stack tight">
          {above}
          <div className="row">
            <h1>{title}</h1>
            {beside}
          </div>
          {below && <div className="row muted">{below}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}
