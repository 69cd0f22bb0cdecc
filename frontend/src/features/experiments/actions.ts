import { useMutation } from "@tanstack/react-query";
import { api, unwrap } from "@/api/client";
import { onExperiment } from "@/api/experiments";
import { plural } from "@/lib/format";
import { toast } from "@/ui/Toasts";

const forEach = (ids: readonly string[], request: (id: string) => Promise<unknown>) =>
  Promise.all(ids.map(request));

export function useRestore() {
  return useMutation({
    mutationFn: (ids: readonly string[]) =>
      forEach(ids, (id) => unwrap(api.POST("/api/v1/experiments/{experiment_id}/restore", onExperiment(id)))),
    onSuccess: (_, ids) => toast("good", `Restored ${plural(ids.length, "experiment")}`),
  });
}

/** Moves experiments to the trash, and offers to undo it. */
export function useTrash() {
  const restore = useRestore();
  return useMutation({
    mutationFn: (ids: readonly string[]) =>
      forEach(ids, (id) => unwrap(api.DELETE("/api/v1/experiments/{experiment_id}", onExperiment(id)))),
    onSuccess: (_, ids) =>
      toast("info", `Moved ${plural(ids.length, "experiment")} to the trash`, {
        label: "Undo",
        run: () => restore.mutate(ids),
      }),
  });
}

export function useCancel() {
  return useMutation({
    mutationFn: (ids: readonly string[]) =>
      forEach(ids, (id) => unwrap(api.POST("/api/v1/experiments/{experiment_id}/cancel", onExperiment(id)))),
  });
}
