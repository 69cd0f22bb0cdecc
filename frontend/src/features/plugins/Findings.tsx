import { Fragment } from "react";
import type { Schemas } from "@/api/client";
import { formatCount, formatInterval, formatNumber, formatShare, plural } from "@/lib/format";
import { describeSpace } from "@/lib/spaces";
import { Warnings } from "@/ui/Notice";

type Report = Schemas["EnvReport"];

const spread = ({ mean, std }: Schemas["Scale"]) => `${formatNumber(mean)} ± ${formatNumber(std)}`;
const range = (scale: Schemas["Scale"]) => `${formatInterval(scale.low, scale.high)}, mean ${spread(scale)}`;
const yesOrNo = (answer: boolean | null) => answer !== null && (answer ? "Yes" : "No");

function figuresOf(report: Report) {
  const { observation_space, steps, steps_per_second, rewards, returns, episodes, mean_length } = report;
  const compiled = report.compiled_steps_per_second;
  const valid = report.valid_share;
  const figures: [name: string, text: string | false | null][] = [
    [
      "Spaces",
      observation_space && `${describeSpace(observation_space)} → ${describeSpace(report.action_space)}`,
    ],
    [
      "Speed",
      steps_per_second !== null &&
        `${formatNumber(steps_per_second)} steps/s, over ${formatCount(steps)} random steps`,
    ],
    ["Speed, compiled", compiled !== null && `${formatNumber(compiled)} steps/s`],
    ["A seed repeats", yesOrNo(report.seed_repeats)],
    ["Resumes exactly", yesOrNo(report.resumes_exactly)],
    ["Second instance", yesOrNo(report.allows_second_instance)],
    ...Object.entries(report.observations).map(([key, scale]): [string, string] => [
      key === "obs" ? "Observations" : `Observations: ${key}`,
      range(scale),
    ]),
    ["Rewards", rewards && range(rewards)],
    ["Action masks", valid !== null && `Allow ${formatShare(valid)} of the actions on average`],
    [
      "Random return",
      returns &&
        `${spread(returns)} over ${plural(episodes, "episode")} of ${formatNumber(mean_length)} steps`,
    ],
  ];
  return figures.filter(([, text]) => text);
}

export function Verdict({ report: { faults, warnings } }: { report: Report }) {
  const [tone, text] =
    faults.length > 0
      ? ["bad", "A training would fail"]
      : warnings.length > 0
        ? ["warn", plural(warnings.length, "warning")]
        : ["good", "No faults"];
  return (
    <span className="status" data-tone={tone}>
      {text}
    </span>
  );
}

export function Findings({ report }: { report: Report }) {
  const figures = figuresOf(report);
  return (
    <div className="plugin-text stack">
      <Warnings tone="bad" messages={report.faults} />
      {figures.length > 0 && (
        <dl className="facts">
          {figures.map(([name, text]) => (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{text}</dd>
            </Fragment>
          ))}
        </dl>
      )}
      <Warnings messages={report.warnings} />
    </div>
  );
}
