import { useMutation } from "@tanstack/react-query";
import { Play, Upload } from "lucide-react";
import { useNavigate } from "react-router";
import { api, unwrap } from "@/api/client";
import { Button, LinkButton } from "@/ui/Button";

const EXAMPLE = {
  base: { name: "cartpole", algo: "ppo", env_id: "CartPole-v1", preset: "fast", seeds: 6 },
  grid: { "hyperparams.gamma": [0.99, 0.5] },
};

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
    mutationFn: () => unwrap(api.POST("/api/v1/experiments/grid", { body: EXAMPLE })),
    onSuccess: ({ items }) => void navigate(`/compare?experiments=${items.map(({ id }) => id).join(",")}`),
  });
  return (
    <div className="welcome empty card">
      <Illustration />
      <h2>Train your first agent</h2>
      <p>
        Does it pay to look ahead? The example teaches PPO to balance CartPole with a long and a short
        horizon, on 6 seeds each. You see the curves grow, and get a verdict in seconds.
      </p>
      <div className="row">
        <Button
          writes
          variant="primary"
          icon={Play}
          busy={example.isPending}
          onClick={() => example.mutate()}
        >
          Try an example
        </Button>
        <LinkButton icon={Upload} to="/imports">
          Import your logs
        </LinkButton>
      </div>
    </div>
  );
}
