import { useQuery } from "@tanstack/react-query";
import { Eye } from "lucide-react";
import { useSearchParams } from "react-router";
import { useMayWrite } from "@/api/session";
import { Page } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/States";
import { type Catalogue, catalogueQuery, cloneQuery } from "./queries";
import { SpecForm } from "./SpecForm";
import "./new.css";

function CloneForm({ catalogue, id, runId }: { catalogue: Catalogue; id: string; runId: string | null }) {
  return (
    <Loaded query={useQuery(cloneQuery(id, runId))} height={420}>
      {({ draft, origin }) => <SpecForm catalogue={catalogue} initial={draft} origin={origin} />}
    </Loaded>
  );
}

export function NewPage() {
  const [params] = useSearchParams();
  const [clone, runId] = [params.get("clone"), params.get("from_run")];
  const blank = { algo: "", env_id: "", seeds: "3", project: params.get("project") ?? "" };
  const mayWrite = useMayWrite();
  const catalogueState = useQuery({ ...catalogueQuery, enabled: mayWrite });
  if (!mayWrite) return <Empty icon={Eye} title="A read-only token cannot start experiments" />;
  return (
    <Page
      key={String(params)}
      title={runId ? "Train on" : "New experiment"}
      below={runId && "A new experiment that goes on from the run’s model, for as many steps again."}
    >
      <Loaded query={catalogueState} height={420}>
        {(catalogue) =>
          clone ? (
            <CloneForm catalogue={catalogue} id={clone} runId={runId} />
          ) : (
            <SpecForm catalogue={catalogue} initial={blank} />
          )
        }
      </Loaded>
    </Page>
  );
}
