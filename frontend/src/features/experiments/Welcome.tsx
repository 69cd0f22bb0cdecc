import { useMutation } from "@tanstack/react-query";
import { Play, Upload } from "lucide-react";
import { useNavigate } from "react-router";
import { api, queryClient, unwrap } from "@/api/client";
import { experimentQuery } from "@/api/experiments";
import { Button, LinkButton } from "@/ui/Button";

const EXAMPLE = {
  name: "ppo-cartpole",
  algo: "ppo",
  env_id: "CartPole-v1",
  preset: "defaults",
  seeds: 3,
  n_timesteps: 50_000,
} as const;

function Illustration() {
  return (
    <svg viewBox="0 0 280 96" width="280" height="96" fill="none" strokeLinecap="round" aria-hidden="true">
      <path d="M0 95.5h280M0 64.5h280M0 33.5h280" stroke="var(--line)" />
      <path d="M4 84C90 82 92 8 276 4v24C130 32 130 90 4 91z" fill="var(--accent)" opacity=".12" />
      <path d="M4 88C110 86 110 20 276 16" stroke="var(--accent)" strokeWidth="2.5" />
    </svg>
  );
}

/** The list, while there are no experiments at all. */
export function Welcome() {
  const navigate = useNavigate();
  const example = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/experiments", { body: EXAMPLE })),
    onSuccess: (experiment) => {
      queryClient.setQueryData(experimentQuery(experiment.id).queryKey, experiment);
      void navigate(`/experiments/${experiment.id}`);
    },
  });
  return (
    <div className="welcome empty card">
      <Illustration />
      <h2>Train your first agent</h2>
      <p>
        The example teaches PPO to balance CartPole, with 3 seeds of 50,000 steps. You see the curves grow,
        then the agent play.
      </p>
      <div className="row">
        <Button variant="primary" icon={Play} busy={example.isPending} onClick={() => example.mutate()}>
          Try an example
        </Button>
        <LinkButton icon={Upload} to="/imports">
          Import your logs
        </LinkButton>
      </div>
    </div>
  );
}
