import { ZoomOut } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Button } from "@/ui/Button";
import { type Options, Segmented, Select } from "@/ui/Field";
import { BANDS, type ChartView, MAX_SMOOTHING, STATS, useChartView } from "./view";

const X_OPTIONS: Options<ChartView["x"]> = [
  ["step", "Steps"],
  ["time", "Time"],
  ["index", "Index"],
];

const optionsOf = <T extends string>(labels: Record<T, string>) => Object.entries(labels) as [T, string][];

/** Browsers limit how often the address may change, so it follows the slider after a pause. */
function Smoothing({ value, onChange }: { value: number; onChange: (weight: number) => void }) {
  const [weight, setWeight] = useState(value);
  useEffect(() => setWeight(value), [value]);
  useEffect(() => {
    if (weight === value) return;
    const timer = setTimeout(() => onChange(weight), 80);
    return () => clearTimeout(timer);
  }, [weight, value, onChange]);
  return (
    <div className="smoothing row nowrap muted">
      <label className="row nowrap">
        Smoothing
        <input
          type="range"
          min={0}
          max={1}
          step={0.01}
          value={weight}
          onChange={(event) => setWeight(Math.min(MAX_SMOOTHING, event.target.valueAsNumber))}
        />
      </label>
      <span className="number">{weight ? weight.toFixed(weight > 0.99 ? 3 : 2) : "off"}</span>
    </div>
  );
}

interface ChartToolbarProps {
  /** Whether any chart aggregates several seeds. */
  aggregated?: boolean;
  children?: ReactNode;
}

/** The controls for every chart of the page. */
export function ChartToolbar({ aggregated = true, children }: ChartToolbarProps) {
  const [view, change] = useChartView();
  return (
    <div className="chart-toolbar row">
      {children}
      <Segmented
        label="X axis"
        value={view.x}
        options={X_OPTIONS}
        onChange={(x) => change({ x, zoom: null })}
      />
      {aggregated && (
        <>
          <Select
            aria-label="Aggregate"
            value={view.stat}
            options={optionsOf(STATS)}
            onChange={(stat) => change({ stat })}
          />
          <Select
            aria-label="Band"
            value={view.band}
            options={optionsOf(BANDS)}
            onChange={(band) => change({ band })}
          />
          <Button aria-pressed={view.seeds} onClick={() => change({ seeds: !view.seeds })}>
            Seeds
          </Button>
        </>
      )}
      <Button aria-pressed={view.log} onClick={() => change({ log: !view.log })}>
        Log scale
      </Button>
      <Smoothing value={view.smoothing} onChange={(smoothing) => change({ smoothing })} />
      {view.zoom && (
        <Button icon={ZoomOut} onClick={() => change({ zoom: null })}>
          Reset zoom
        </Button>
      )}
    </div>
  );
}
