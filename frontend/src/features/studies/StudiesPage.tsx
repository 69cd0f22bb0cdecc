import { useQuery } from "@tanstack/react-query";
import { Plus, SlidersHorizontal } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import type { Schemas } from "@/api/client";
import { formatCount, formatNumber, MISSING } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Ago, DataTable } from "@/ui/Data";
import { Page } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/States";
import { StatusBadge } from "@/ui/Status";
import { NewStudyDialog } from "./NewStudyDialog";
import { studiesQuery } from "./queries";

function StudyTable({ studies }: { studies: Schemas["StudySummary"][] }) {
  return (
    <div className="card">
      <DataTable
        label="Studies"
        columns={{
          Name: "",
          Status: "",
          Task: "optional",
          Project: "optional",
          Trials: "right",
          "Best in the search": "right optional",
          Winner: "optional",
          Created: "right optional",
        }}
      >
        {studies.map((study) => (
          <tr key={study.id}>
            <td className="wrap">
              <Link to={`/studies/${study.id}`}>{study.name}</Link>
            </td>
            <td>
              <StatusBadge status={study.status} />
            </td>
            <td className="optional">{`${study.algo.toUpperCase()} · ${study.env_id}`}</td>
            <td className="optional muted wrap">{study.project}</td>
            <td className="right number">{`${formatCount(study.n_ended)} of ${formatCount(study.n_trials)}`}</td>
            <td className="right number optional">
              {formatNumber(study.top_value)}
              <div className="muted small">{study.metric ?? study.tag}</div>
            </td>
            <td className="optional">{study.winner === null ? MISSING : `Trial ${study.winner}`}</td>
            <td className="right muted optional">
              <Ago time={study.created_at} />
            </td>
          </tr>
        ))}
      </DataTable>
    </div>
  );
}

export function StudiesPage() {
  const [cursor, setCursor] = useState(0);
  const [creating, setCreating] = useState(false);
  const create = (
    <Button writes variant="primary" icon={Plus} onClick={() => setCreating(true)}>
      New study
    </Button>
  );
  return (
    <Page title="Studies" actions={create}>
      <Loaded query={useQuery(studiesQuery(cursor))}>
        {({ items, next, total }) =>
          total === 0 ? (
            <Empty icon={SlidersHorizontal} title="No studies yet">
              A study searches for good hyperparameters, and confirms the best on new seeds.
            </Empty>
          ) : (
            <>
              <StudyTable studies={items} />
              <div className="row">
                {cursor > 0 && <Button onClick={() => setCursor(0)}>Newest</Button>}
                {next && <Button onClick={() => setCursor(Number(next))}>Older</Button>}
              </div>
            </>
          )
        }
      </Loaded>
      {creating && <NewStudyDialog onClose={() => setCreating(false)} />}
    </Page>
  );
}
