import { useMutation } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";
import { useMayWrite } from "@/api/session";
import { Button } from "@/ui/Button";
import { Menu, MenuItem } from "@/ui/Menu";

type Worker = Schemas["WorkerView"];

export function DrainControl({ worker }: { worker: Worker }) {
  const params = { path: { worker_id: worker.id } };
  const drain = useMutation({
    mutationFn: (running: Worker["drain"]) =>
      unwrap(
        running
          ? api.POST("/api/v1/workers/{worker_id}/drain", { params, body: { running } })
          : api.POST("/api/v1/workers/{worker_id}/resume", { params }),
      ),
  });
  if (!useMayWrite()) return null;
  if (worker.drain) {
    return (
      <Button busy={drain.isPending} onClick={() => drain.mutate(null)}>
        Resume
      </Button>
    );
  }
  return (
    <Menu trigger={<Button title="Take no new jobs">Drain</Button>}>
      <MenuItem onSelect={() => drain.mutate("finish")}>Let running jobs finish</MenuItem>
      <MenuItem onSelect={() => drain.mutate("hand_over")}>Hand running jobs to other workers</MenuItem>
    </Menu>
  );
}
