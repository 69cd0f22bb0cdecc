import { useRef } from "react";
import { formatNumber } from "@/lib/format";
import { useWidth } from "@/lib/hooks";
import type { Axis } from "./axes";
import { type Scene, TONES } from "./figures";
import { signOf, type Trial } from "./queries";

const HEIGHT = 300;
const TOP = 46;
const BOTTOM = 24;
const SIDE = 64;
const MIN_GAP = 84;

function valueAxis(trials: readonly Trial[]): Axis {
  const values = trials.map(({ value }) => Number(value));
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const place = (value: unknown) => (high > low ? (Number(value) - low) / (high - low) : 0.5);
  const ticks = [...new Set([low, high])].map((value) => ({ at: place(value), text: formatNumber(value) }));
  return { name: "", label: "value", place, ticks };
}

interface ParallelProps {
  scene: Scene;
  axes: readonly Axis[];
  onChoose: (number: number) => void;
}

/** Drawn by hand: Plotly's parallel coordinates need WebGL, and are not in its small bundle. */
export function Parallel({ scene: { study, chosen, theme }, axes, onChoose }: ParallelProps) {
  const ref = useRef<HTMLDivElement>(null);
  const width = Math.max(useWidth(ref), 2 * SIDE + axes.length * MIN_GAP);
  const trials = study.trials.filter(({ value }) => value !== null);
  const score = valueAxis(trials);
  const x = (index: number) => SIDE + (index * (width - 2 * SIDE)) / Math.max(axes.length, 1);
  const y = (share: number) => HEIGHT - BOTTOM - share * (HEIGHT - TOP - BOTTOM);
  const points = ({ params, value }: Trial) =>
    [...axes.map(({ name, place }) => place(params[name])), score.place(value)]
      .map((share, index) => `${x(index)},${y(share)}`)
      .join(" ");
  const merit = ({ value }: Trial) => 0.5 + signOf(study) * (score.place(value) - 0.5);
  const tones = TONES[theme];
  return (
    <div ref={ref} className="table-scroll" tabIndex={0}>
      <svg className="parallel" width={width} height={HEIGHT} role="img" aria-label="A line for each trial">
        {trials
          .toSorted((a, b) => merit(a) - merit(b))
          .map((trial) => (
            // biome-ignore lint/a11y/noStaticElementInteractions: the table offers the same choice by keyboard
            <polyline
              key={trial.number}
              points={points(trial)}
              stroke={trial.state === "pruned" ? tones.pruned : tones.complete}
              opacity={0.28 + 0.6 * merit(trial) ** 3}
              onClick={() => onChoose(trial.number)}
            >
              <title>{`Trial ${trial.number}: ${formatNumber(trial.value)}`}</title>
            </polyline>
          ))}
        {chosen?.value != null && (
          <polyline className="chosen" points={points(chosen)} stroke={tones.chosen} />
        )}
        {[...axes, score].map(({ name, label, ticks }, index) => (
          <g key={name} transform={`translate(${x(index)})`}>
            <line y1={y(0)} y2={y(1)} />
            <text className="axis-name" y={label.length > 14 && index % 2 ? 11 : 23}>
              {label}
            </text>
            {ticks.map(({ at, text }) => (
              <text key={at} x={-6} y={y(at) + (at === 0 ? 12 : -4)}>
                {text}
              </text>
            ))}
          </g>
        ))}
      </svg>
    </div>
  );
}
