import { Check } from "lucide-react";
import { memo, type ReactNode, useMemo, useState } from "react";
import { formatCount, formatNumber } from "@/lib/format";
import { Button } from "@/ui/Button";
import { extent, type Span } from "./drawing";
import { type Band, BandLane, type Line, LineLane } from "./Lanes";
import { type Column, completedReturn, endingOf, isTaken, type Trace } from "./trace";

interface SectionProps {
  traces: readonly Trace[];
  span: Span;
}

const LANES_AT_ONCE = 12;
const MOST_CHOICES_IN_BAND = 256;

export const SIDES = ["A", "B"];
export const formatChance = (chance: number) => `${(100 * chance).toFixed(1)}%`;

const titled = (name: string, traces: readonly Trace[], side: number) =>
  traces.length > 1 ? `${name}, ${SIDES[side]}` : name;

function Section({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <section aria-label={title}>
      <div className="lanes-header row">
        <h2>{title}</h2>
        {aside}
      </div>
      <ul>{children}</ul>
    </section>
  );
}

/** A lane for each name, with the lines of both episodes. Of many, the user picks by name. */
function Columns({
  title,
  sides,
  span,
  children,
}: {
  title: string;
  sides: readonly (readonly Column[])[];
  span: Span;
  children?: ReactNode;
}) {
  const [filter, setFilter] = useState("");
  const [limit, setLimit] = useState(LANES_AT_ONCE);
  const lanes = useMemo(() => {
    const byName = new Map<string, Line[]>();
    sides.forEach((columns, side) => {
      for (const each of columns)
        byName.set(each.name, [...(byName.get(each.name) ?? []), { ...each, side }]);
    });
    return [...byName];
  }, [sides]);
  if (lanes.length === 0 && !children) return null;
  const found = lanes.filter(([name]) => name.toLowerCase().includes(filter.trim().toLowerCase()));
  const search = lanes.length > LANES_AT_ONCE && (
    <input
      type="search"
      className="input push"
      aria-label={`Find in ${title.toLowerCase()}`}
      placeholder={`Find among ${formatCount(lanes.length)}`}
      value={filter}
      onChange={(event) => setFilter(event.target.value)}
    />
  );
  return (
    <Section title={title} aside={search}>
      {children}
      {found.slice(0, limit).map(([name, lines]) => (
        <LineLane key={name} name={name} lines={lines} span={span} paired={sides.length > 1} />
      ))}
      {found.length > limit && (
        <li className="lanes-more">
          <Button variant="quiet" onClick={() => setLimit(limit + 2 * LANES_AT_ONCE)}>
            Show more of the {formatCount(found.length)}
          </Button>
        </li>
      )}
    </Section>
  );
}

function ValueLane({ traces, side, span }: SectionProps & { side: number }) {
  const trace = traces[side] as Trace;
  const { value, discounted_return, gamma } = trace;
  const lines: Line[] = [
    { name: titled("Really followed", traces, side), values: discounted_return, side, look: "plain" },
    { name: titled("Critic’s value", traces, side), values: value, side },
  ];
  const isCut = endingOf(trace) === "truncated";
  if (isCut) {
    lines.push({
      name: titled("Had it gone on", traces, side),
      values: completedReturn(trace),
      side,
      look: "dashed",
    });
  }
  return (
    <>
      <LineLane name={titled("Value against return", traces, side)} lines={lines} span={span} legend />
      <li className="lanes-note muted small">
        Discounted by γ = {formatNumber(gamma)} a step.
        {isCut &&
          " The critic counts on rewards past the time limit, so the dashed line adds its last estimate to what followed."}
      </li>
    </>
  );
}

function Rewards({ traces, span }: SectionProps) {
  const lane = (name: string, pick: (trace: Trace) => Float64Array, stepped: boolean) => (
    <LineLane
      name={name}
      lines={traces.map((trace, side) => ({ name, values: pick(trace), side, stepped, look: "filled" }))}
      span={span}
      paired={traces.length > 1}
    />
  );
  return (
    <Section title="Reward">
      {lane("Reward", ({ reward }) => reward, true)}
      {traces.some(({ wrapped_reward }) => wrapped_reward.length > 0) &&
        lane("After wrappers", ({ wrapped_reward }) => wrapped_reward, true)}
      {lane("Return so far", ({ total }) => total, false)}
      {traces.map(
        ({ value }, side) =>
          value.length > 0 && <ValueLane key={SIDES[side]} traces={traces} side={side} span={span} />,
      )}
    </Section>
  );
}

function choiceBands(trace: Trace): [string, Band][] {
  const { choices, length, mask, probabilities, q_values } = trace;
  const isAllowed = (row: number, step: number) => mask?.[row]?.[step] !== 0;
  const band = (strength: Band["strength"], readout: Band["readout"]): Band => ({
    names: choices.map(({ name }) => name),
    length,
    strength: (row, step) => (isAllowed(row, step) ? strength(row, step) : -1),
    readout: (row, step) => (isAllowed(row, step) ? readout?.(row, step) : "masked"),
  });
  const bands: [string, Band][] = [];
  if (choices.length > 0 && (choices.length <= MOST_CHOICES_IN_BAND || mask)) {
    const taken = band(
      (row, step) => Number(isTaken(trace, row, step)),
      (row, step) => isTaken(trace, row, step) && <Check role="img" aria-label="taken" aria-hidden={false} />,
    );
    bands.push([mask ? "Taken, and masked in grey" : "Taken", taken]);
  }
  if (probabilities) {
    const at = (row: number, step: number) => probabilities[row]?.[step] as number;
    bands.push(["Probabilities", band(at, (row, step) => formatChance(at(row, step)))]);
  }
  if (q_values) {
    const at = (row: number, step: number) => q_values[row]?.[step] as number;
    const ranges = Array.from({ length }, (_, step) => {
      const allowed = Float64Array.from(q_values, (_, row) =>
        isAllowed(row, step) ? at(row, step) : Number.NaN,
      );
      return extent([allowed], { from: 0, count: allowed.length });
    });
    const standing = (row: number, step: number) => within(at(row, step), ranges[step] as [number, number]);
    bands.push([
      "Q-values, shaded within each step",
      band(standing, (row, step) => formatNumber(at(row, step))),
    ]);
  }
  return bands;
}

const within = (value: number, [low, high]: [number, number]) =>
  high > low && Number.isFinite(value) ? (value - low) / (high - low) : 0.5;

function Actions({ traces, span }: SectionProps) {
  const bands = useMemo(() => traces.map(choiceBands), [traces]);
  // A few named options say all that the numbers would.
  const sides = useMemo(
    () => traces.map(({ choices, actions }) => (choices.length > 0 && choices.length <= 16 ? [] : actions)),
    [traces],
  );
  return (
    <Columns title="Actions" sides={sides} span={span}>
      {bands.flatMap((own, side) =>
        own.map(([name, band]) => (
          <BandLane
            key={`${name} ${SIDES[side]}`}
            name={titled(name, traces, side)}
            band={band}
            side={side}
            span={span}
          />
        )),
      )}
    </Columns>
  );
}

function heatMap({ observations, length }: Trace): Band {
  const ranges = observations.map(({ values }) => extent([values], { from: 0, count: length }));
  return {
    names: observations.map(({ name }) => name),
    length,
    strength: (row, step) =>
      within(observations[row]?.values[step] as number, ranges[row] as [number, number]),
  };
}

function Observations({ traces, span }: SectionProps) {
  const sides = useMemo(() => traces.map(({ observations }) => observations), [traces]);
  const maps = useMemo(
    () => traces.filter(({ observations }) => observations.length > 2 * LANES_AT_ONCE).map(heatMap),
    [traces],
  );
  const name = "All values, each from its lowest to its highest";
  return (
    <Columns title="Observations" sides={sides} span={span}>
      {maps.length > 0 &&
        maps.map((band, side) => (
          <BandLane key={SIDES[side]} name={titled(name, traces, side)} band={band} side={side} span={span} />
        ))}
    </Columns>
  );
}

export const Sections = memo(function Sections(props: SectionProps) {
  const info = useMemo(() => props.traces.map((trace) => trace.info), [props.traces]);
  return (
    <>
      <Rewards {...props} />
      <Actions {...props} />
      <Observations {...props} />
      <Columns title="Info" sides={info} span={props.span} />
    </>
  );
});
