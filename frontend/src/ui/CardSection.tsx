import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button } from "./Button";

const CARDS_AT_ONCE = 24;

interface CardSectionProps {
  title: string;
  count: number;
  /** Draws that many of the cards. */
  children: (limit: number) => ReactNode;
}

/** A section that folds, and shows more of its cards when asked. */
export function CardSection({ title, count, children }: CardSectionProps) {
  const [limit, setLimit] = useState(CARDS_AT_ONCE);
  return (
    <details className="disclosure" open>
      <summary>
        <ChevronRight />
        <h2 className="truncate">{title}</h2>
        <span className="muted small">{count}</span>
      </summary>
      <div className="stack">
        {children(limit)}
        {count > limit && (
          <Button onClick={() => setLimit(limit + CARDS_AT_ONCE)}>
            Show more of the other {count - limit}
          </Button>
        )}
      </div>
    </details>
  );
}
