import { useQuery } from "@tanstack/react-query";
import { Columns3, X } from "lucide-react";
import { type Experiment, facetsQuery, projectsQuery } from "@/api/experiments";
import { useAddress } from "@/lib/address";
import { Button } from "@/ui/Button";
import { SearchBox, Select } from "@/ui/Field";
import { ChoicePopover } from "./ChoicePopover";
import { columnChoices, FILTER_KEYS, STATUSES } from "./listView";

export function ClearFilters() {
  const [, update] = useAddress();
  return (
    <Button
      variant="quiet"
      icon={X}
      onClick={() => update(Object.fromEntries([...FILTER_KEYS, "from"].map((key) => [key, null])))}
    >
      Clear filters
    </Button>
  );
}

export function Filters({ experiments }: { experiments: readonly Experiment[] }) {
  const [params, update] = useAddress();
  const facets = useQuery(facetsQuery).data;
  const projects = useQuery(projectsQuery).data ?? [];
  const filter = (key: string, label: string, choices: readonly string[] = []) => (
    <ChoicePopover
      label={label}
      getGroups={() => [{ choices }]}
      chosen={params.getAll(key)}
      onChange={(chosen) => update({ [key]: chosen, from: null })}
    />
  );
  return (
    <div className="row">
      <SearchBox
        label="Search experiments"
        value={params.get("q") ?? ""}
        onChange={(q) => update({ q, from: null })}
      />
      <span className="without-sidebar">
        <Select
          aria-label="Project"
          value={params.get("project") ?? ""}
          options={[["", "All projects"], ...projects.map(({ name }) => [name, name] as const)]}
          onChange={(project) => update({ project, from: null })}
        />
      </span>
      {filter("status", "Status", STATUSES)}
      {filter("algo", "Algorithm", facets?.algos)}
      {filter("env_id", "Environment", facets?.env_ids)}
      {filter("label", "Label", facets?.labels)}
      {FILTER_KEYS.some((key) => params.has(key)) && <ClearFilters />}
      <span className="columns-choice">
        <ChoicePopover
          label="Columns"
          icon={Columns3}
          getGroups={() => columnChoices(experiments)}
          chosen={params.getAll("column")}
          onChange={(column) => update({ column })}
        />
      </span>
    </div>
  );
}
