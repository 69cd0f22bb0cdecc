import { useMutation, useQuery } from "@tanstack/react-query";
import { Split } from "lucide-react";
import { useNavigate } from "react-router";
import { api, unwrap } from "@/api/client";
import { onRun, type Run } from "@/api/experiments";
import { formatCount, plural } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Notice } from "@/ui/Notice";
import "./imports.css";

const MOST_SHOWN = 5;

/** The event files of an imported run that were taken for resumes. Each can be split off as another training. */
export function Resumes({ run }: { run: Run }) {
  const navigate = useNavigate();
  const { data } = useQuery({
    queryKey: ["run", run.id, "resumes"],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run_id}/resumes", onRun(run.id))),
  });
  const split = useMutation({
    mutationFn: (file: string) =>
      unwrap(api.POST("/api/v1/runs/{run_id}/split", { ...onRun(run.id), body: { file } })),
    onSuccess: ({ earlier, later }) => navigate(`/runs/${(earlier.id === run.id ? later : earlier).id}`),
  });
  if (!data?.items.length) return null;
  const shown = [...data.items].sort((a, b) => b.replaced - a.replaced).slice(0, MOST_SHOWN);
  return (
    <Notice tone="info">
      {shown.map(({ file, step, replaced }) => (
        <div key={file} className="split-offer">
          <p>
            <code>{file.split("/").at(-1)}</code> was taken for a resume
            {step !== null && ` at step ${formatCount(step)}`}.
            {replaced > 0 && ` It replaced ${plural(replaced, "point")}, kept aside.`} If it is another
            training, split the run.
          </p>
          <Button writes icon={Split} busy={split.isPending} onClick={() => split.mutate(file)}>
            Split here
          </Button>
        </div>
      ))}
    </Notice>
  );
}
