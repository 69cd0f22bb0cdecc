import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { ApiError, api, unwrap } from "@/api/client";
import { useAddress } from "@/lib/address";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Select } from "@/ui/Field";
import { Notice, Warnings } from "@/ui/Notice";
import { HeatMaps } from "./HeatMaps";
import { Lines } from "./Lines";
import { type Ablation, type AblationRequest, ablationQuery, NO_SETTINGS, withSettings } from "./queries";
import { SaveMenu } from "./SaveMenu";
import "./ablations.css";

function SettingChoices({ ablation: { settings, x, y } }: { ablation: Ablation }) {
  const [, update] = useAddress();
  if (!x || settings.length < 2) return null;
  return (
    <>
      <Select
        aria-label="Setting"
        value={x.setting}
        options={settings.map((setting) => [setting, `Against ${setting}`] as const)}
        onChange={(against) =>
          update({ against, and: against === y?.setting ? x.setting : (y?.setting ?? null) })
        }
      />
      <Select
        aria-label="Second setting"
        value={y?.setting ?? ""}
        options={[
          ["", "As lines"],
          ...settings
            .filter((each) => each !== x.setting)
            .map((each) => [each, `Heat map with ${each}`] as const),
        ]}
        onChange={(and) => update({ against: x.setting, and })}
      />
    </>
  );
}

interface AblationCardProps {
  /** The grid or the experiments, and what to score them by. */
  subject: AblationRequest;
  /** Controls to go before the card's own. */
  controls?: (ablation: Ablation) => ReactNode;
  /** Warnings that the page gives already. */
  said?: readonly string[];
}

/** The score against the settings that were varied. Where none was, there is no card. */
export function AblationCard({ subject, controls, said = [] }: AblationCardProps) {
  const [params, update] = useAddress();
  const body = withSettings(subject, params);
  const { data: ablation, error } = useQuery(ablationQuery(body));
  if (error instanceof ApiError && error.status !== 0) {
    const reset = () => update({ ...NO_SETTINGS, metric: null, score: null });
    return (
      <Notice tone="warn" title="The scores cannot be plotted against the settings">
        <p>{error.message}</p>
        {error.status === 422 && (
          <div>
            <Button onClick={reset}>Plot the final score</Button>
          </div>
        )}
      </Notice>
    );
  }
  if (!ablation?.x) return null;
  const { x, y, measure, scoring, warnings } = ablation;
  const actions = (
    <>
      {controls?.(ablation)}
      <SettingChoices ablation={ablation} />
      <SaveMenu
        name="ablation"
        table={(format) =>
          unwrap(
            api.POST("/api/v1/ablations/table", { body, params: { query: { format } }, parseAs: "text" }),
          )
        }
        figure={(format) =>
          unwrap(
            api.POST("/api/v1/ablations/figure", { body, params: { query: { format } }, parseAs: "blob" }),
          )
        }
      />
    </>
  );
  return (
    <Card title={`${measure}, by ${x.setting}${y ? ` and ${y.setting}` : ""}`} actions={actions} flush>
      <div className="ablation stack">
        {y ? <HeatMaps ablation={ablation} x={x} y={y} /> : <Lines ablation={ablation} x={x} />}
        <p className="muted small">Means across seeds, with their 95% confidence intervals. {scoring}</p>
        <Warnings messages={warnings.filter((each) => !said.includes(each))} />
      </div>
    </Card>
  );
}
