import { useQuery } from "@tanstack/react-query";
import { Plus, Wind } from "lucide-react";
import { useState } from "react";
import type { Experiment } from "@/api/experiments";
import { Button } from "@/ui/Button";
import { Empty, Loaded } from "@/ui/States";
import { CheckCard } from "./CheckCard";
import { CheckDialog } from "./CheckDialog";
import { checksQuery } from "./queries";
import "./robustness.css";

const FIRST_SHOWN = 5;
const MOST_SHOWN = 50;

export function RobustnessTab({ experiment }: { experiment: Experiment }) {
  const [asking, setAsking] = useState(false);
  const [limit, setLimit] = useState(FIRST_SHOWN);
  const query = useQuery(checksQuery(experiment.id, limit));
  const ask = (
    <Button writes icon={Plus} onClick={() => setAsking(true)}>
      Check robustness
    </Button>
  );
  return (
    <>
      <Loaded query={query}>
        {({ items, next }) =>
          items.length === 0 ? (
            <div className="card">
              <Empty icon={Wind} title="How does it cope with a changed environment?" actions={ask}>
                Evaluate every seed across values of an argument, such as gravity or noise, and see where the
                score falls.
              </Empty>
            </div>
          ) : (
            <>
              <div className="row">{ask}</div>
              {items.map((check) => (
                <CheckCard key={check.id} check={check} />
              ))}
              {next && limit < MOST_SHOWN && (
                <Button onClick={() => setLimit(MOST_SHOWN)}>Show older checks</Button>
              )}
            </>
          )
        }
      </Loaded>
      {asking && <CheckDialog experiment={experiment} onClose={() => setAsking(false)} />}
    </>
  );
}
