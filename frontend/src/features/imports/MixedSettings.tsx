import { useMutation, useQuery } from "@tanstack/react-query";
import { Split } from "lucide-react";
import { useNavigate } from "react-router";
import { api, unwrap } from "@/api/client";
import { onExperiment } from "@/api/experiments";
import { plural } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Notice } from "@/ui/Notice";
import "./imports.css";

const MOST_SHOWN = 4;

interface Props {
  experiment: { id: string; name: string };
  /** The experiments that its parts are then compared with. */
  others?: readonly string[];
}

/** Offers to split an experiment from elsewhere whose runs differ by more than their seeds. */
export function MixedSettings({ experiment: { id, name }, others = [] }: Props) {
  const navigate = useNavigate();
  const { data } = useQuery({
    queryKey: ["experiment", id, "settings"],
    queryFn: () => unwrap(api.GET("/api/v1/experiments/{experiment_id}/settings", onExperiment(id))),
  });
  const split = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/experiments/{experiment_id}/split", onExperiment(id))),
    onSuccess: ({ items }) =>
      navigate(`/compare?experiments=${[...items.map((each) => each.id), ...others]}`),
  });
  const kinds = data?.items ?? [];
  if (kinds.length < 2) return null;
  const shown = kinds
    .slice(0, MOST_SHOWN)
    .map(({ label, runs }) => `${plural(runs.length, "run")} of ${label}`);
  return (
    <Notice tone="warn">
      <div className="split-offer">
        <p>
          The runs of “{name}” differ by more than their seeds: {shown.join(", ")}
          {kinds.length > MOST_SHOWN && ", and more"}.
        </p>
        <Button writes icon={Split} busy={split.isPending} onClick={() => split.mutate()}>
          Split by settings
        </Button>
      </div>
    </Notice>
  );
}
