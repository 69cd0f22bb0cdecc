import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { Plot } from "@/charts/Plot";
import { formatShare } from "@/lib/format";
import { useTheme } from "@/lib/theme";
import { Card } from "@/ui/Card";
import { Swatch } from "@/ui/Data";
import { Loaded } from "@/ui/States";
import { axesOf, shortName } from "./axes";
import { curvesFigure, historyFigure, sliceFigure, TONES } from "./figures";
import { Parallel } from "./Parallel";
import { importancesQuery, type Study, type Trial } from "./queries";

function Importances({ study }: { study: Study }) {
  return (
    <Card title="Importances" hint="What sets the top trials apart.">
      <Loaded query={useQuery(importancesQuery(study))}>
        {({ values, reason }) =>
          reason ? (
            <p className="muted">{reason}</p>
          ) : (
            <ul className="importances">
              {Object.entries(values).map(([name, share]) => (
                <li key={name}>
                  <span className="mono truncate">{shortName(name)}</span>
                  <span
                    className="bar"
                    style={{ width: `${(100 * share) / Math.max(...Object.values(values))}%` }}
                  />
                  <span className="number muted">{formatShare(share)}</span>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

interface ChartsProps {
  study: Study;
  chosen?: Trial;
  onChoose: (number: number) => void;
}

export function Charts({ study, chosen, onChoose }: ChartsProps) {
  const theme = useTheme();
  const axes = useMemo(() => axesOf(study.space), [study.space]);
  const scene = useMemo(() => ({ study, chosen, theme }), [study, chosen, theme]);
  const history = useMemo(() => historyFigure(scene), [scene]);
  const curves = useMemo(() => curvesFigure(scene), [scene]);
  const slices = useMemo(
    () => axes.map((axis) => ({ axis, figure: sliceFigure(scene, axis) })),
    [axes, scene],
  );
  const legend = Object.entries(TONES[theme])
    .filter(([key]) => (key === "chosen" ? chosen : study.counts[key]))
    .map(([key, color]) => (
      <span key={key} className="row nowrap muted small">
        <Swatch color={color} />
        {key === "chosen" ? `trial ${chosen?.number}` : key}
      </span>
    ));
  return (
    <>
      <div className="columns">
        <Card title="History" hint="Each trial's value, and the best so far." flush>
          <Plot figure={history} height={250} />
        </Card>
        <Card title="Intermediate curves" actions={legend} flush>
          <Plot figure={curves} height={250} />
        </Card>
      </div>
      {study.trials.some(({ value }) => value !== null) && (
        <>
          <Card title="Parallel coordinates" hint="Better trials are stronger. Click one to mark it." flush>
            <Parallel scene={scene} axes={axes} onChoose={onChoose} />
          </Card>
          <div className="study-analysis">
            <Importances study={study} />
            <Card title="Slices" hint="The value against each hyperparameter." flush>
              <div className="slices">
                {slices.map(({ axis, figure }) => (
                  <figure key={axis.name}>
                    <figcaption className="mono truncate">{axis.label}</figcaption>
                    <Plot figure={figure} height={140} />
                  </figure>
                ))}
              </div>
            </Card>
          </div>
        </>
      )}
    </>
  );
}
