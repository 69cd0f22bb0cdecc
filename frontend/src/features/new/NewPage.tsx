import { useQuery } from "@tanstack/react-query";
import { useSearchParams } from "react-router";
import { Page } from "@/ui/Page";
import { Loaded } from "@/ui/States";
import { type Catalogue, catalogueQuery, cloneQuery } from "./queries";
import { SpecForm } from "./SpecForm";
import "./new.css";

function CloneForm({ catalogue, id, runId }: { catalogue: Catalogue; id: string; runId: string | null }) {
  return (
    <Loaded query={useQuery(cloneQuery(id, runId))} height={420}>
      {(draft) => <SpecForm catalogue={catalogue} initial={draft} />}
    </Loaded>
  );
}

export function NewPage() {
  const [params] = useSearchParams();
  const [clone, runId] = [params.get("clone"), params.get("from_run")];
  const blank = { algo: "", env_id: "", seeds: "3", project: params.get("project") ?? "" };
  return (
    <Page
      title={runId ? "Train on" : "New experiment"}
      below={runId && "A new experiment that goes on from the run’s model, for as many steps again."}
    >
      <Loaded query={useQuery(catalogueQuery)} height={420}>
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
