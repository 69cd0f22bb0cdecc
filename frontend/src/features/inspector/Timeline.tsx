import { Pause, Play, StepBack, StepForward, ZoomIn, ZoomOut } from "lucide-react";
import {
  type CSSProperties,
  type PointerEvent,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useRef,
  useState,
} from "react";
import { useAddress } from "@/lib/address";
import { formatCount } from "@/lib/format";
import { useHotkeys, useSettled } from "@/lib/hooks";
import { IconButton } from "@/ui/Button";
import { Select } from "@/ui/Field";
import { Decision } from "./Decision";
import { type Span, shareOf } from "./drawing";
import { Cursor, usePenColor } from "./Lanes";
import type { Source } from "./queries";
import { Screen } from "./Screen";
import { Sections, SIDES } from "./Sections";
import type { Trace } from "./trace";

const SPEEDS = [
  ["0.25", "¼×"],
  ["1", "1×"],
  ["4", "4×"],
] as const;
const ZOOM = 4;
const FEWEST_STEPS = 12;
/** With no video, an environment has no pace of its own, and a short episode would be over at once. */
const SHORTEST_PLAY_SECONDS = 8;

const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(high, value));

function around(step: number, count: number, all: number): Span {
  const shown = clamp(Math.round(count), Math.min(FEWEST_STEPS, all), all);
  return { from: clamp(Math.round(step - shown / 2), 0, all - shown), count: shown };
}

/** Round steps to label. */
function ticksOf({ from, count }: Span): number[] {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(count / 6)));
  const gap = ([1, 2, 5, 10].find((factor) => count / (factor * power) <= 6) ?? 10) * power;
  const ticks = [];
  for (let tick = Math.ceil(from / gap) * gap; tick < from + 0.96 * count; tick += gap) ticks.push(tick);
  return ticks;
}

/** Calls `advance` with the whole steps that have passed, at `pace` steps a second. */
function usePlayback(pace: number, advance: (steps: number) => void): void {
  const onSteps = useEffectEvent(advance);
  useEffect(() => {
    if (!pace) return;
    const began = performance.now();
    let passed = 0;
    let frame = requestAnimationFrame(function tick(now) {
      const due = Math.floor(((now - began) * pace) / 1000);
      if (due > passed) onSteps(due - passed);
      passed = Math.max(passed, due);
      frame = requestAnimationFrame(tick);
    });
    return () => cancelAnimationFrame(frame);
  }, [pace]);
}

interface TimelineProps {
  traces: readonly Trace[];
  sources: readonly Source[];
  /** Says whose episode it is, where there are two. */
  caption: (trace: Trace) => ReactNode;
}

/** One episode or two under one cursor. Its last position is the end, after the last action. */
export function Timeline({ traces, sources, caption }: TimelineProps) {
  const [address, changeAddress] = useAddress();
  const last = Math.max(...traces.map(({ length }) => length));
  const [wanted, setWanted] = useState(() => Math.round(Number(address.get("step"))) || 0);
  const step = clamp(wanted, 0, last);
  const [span, setSpan] = useState<Span>({ from: 0, count: last + 1 });
  const [playing, setPlaying] = useState(false);
  const [speed, setSpeed] = useState<(typeof SPEEDS)[number][0]>("1");
  const ruler = useRef<HTMLDivElement>(null);
  const penColor = usePenColor();
  const { fps, renders } = traces[0] as Trace;
  const pace = playing ? Number(speed) * (renders ? fps : Math.min(fps, last / SHORTEST_PLAY_SECONDS)) : 0;

  if (step < span.from || step >= span.from + span.count) setSpan(around(step, span.count, last + 1));
  if (playing && step === last) setPlaying(false);
  usePlayback(pace, (steps) => setWanted((before) => before + steps));

  const settled = useSettled(step, 300);
  const keepInAddress = useEffectEvent((at: number) => {
    if (String(at) !== (address.get("step") ?? "0")) changeAddress({ step: at ? String(at) : null });
  });
  useEffect(() => keepInAddress(settled), [settled]);

  const go = (to: number) => {
    setPlaying(false);
    setWanted(clamp(to, 0, last));
  };
  const toggle = () => {
    setWanted(step === last ? 0 : step);
    setPlaying(!playing);
  };
  const zoom = (factor: number) => setSpan(around(step, span.count * factor, last + 1));
  useHotkeys((key) => {
    const actions: Record<string, () => void> = {
      ArrowLeft: () => go(step - 1),
      ArrowRight: () => go(step + 1),
      k: toggle,
      "+": () => zoom(1 / ZOOM),
      "-": () => zoom(ZOOM),
    };
    actions[key]?.();
    return key in actions;
  });

  const drag = (event: PointerEvent<HTMLElement>) => {
    if (event.type === "pointerdown") {
      if (event.button !== 0 || !(event.target as Element).closest(".lane-plot, .ruler-scale")) return;
      event.currentTarget.setPointerCapture(event.pointerId);
    } else if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
    const { left, width } = (ruler.current as HTMLElement).getBoundingClientRect();
    go(span.from + clamp(Math.floor(((event.clientX - left) / width) * span.count), 0, span.count - 1));
  };

  const position = step === last ? "End" : formatCount(step);
  const percent = (at: number) => `${100 * shareOf(at + 0.5, span)}%`;
  return (
    <Cursor value={step}>
      <div className="inspector" data-sides={traces.length}>
        <section className="card stage" aria-label="At the cursor">
          <div className="stage-sides">
            {traces.map((trace, side) => (
              <div
                key={SIDES[side]}
                className="stack tight"
                style={{ "--pen": penColor(side) } as CSSProperties}
              >
                {traces.length > 1 && (
                  <div className="stage-caption">
                    <b>{SIDES[side]}</b>
                    {caption(trace)}
                  </div>
                )}
                <Screen source={sources[side] as Source} trace={trace} pace={pace} />
                <Decision trace={trace} />
              </div>
            ))}
          </div>
          <div className="transport">
            <input
              type="range"
              aria-label="Step"
              aria-valuetext={position}
              min={0}
              max={last}
              value={step}
              onChange={(event) => go(Number(event.target.value))}
            />
            <div className="row nowrap">
              <IconButton
                label={playing ? "Pause" : "Play"}
                variant="primary"
                icon={playing ? Pause : Play}
                onClick={toggle}
              />
              <IconButton label="One step back" icon={StepBack} onClick={() => go(step - 1)} />
              <IconButton label="One step on" icon={StepForward} onClick={() => go(step + 1)} />
              <span className="number">{step === last ? position : `Step ${position}`}</span>
              <Select aria-label="Speed" value={speed} options={SPEEDS} onChange={setSpeed} />
            </div>
          </div>
        </section>
        <div
          className="card timeline"
          style={{ "--cursor": percent(step) } as CSSProperties}
          onPointerDown={drag}
          onPointerMove={drag}
        >
          <div className="ruler">
            <div className="row nowrap">
              <IconButton
                label="Zoom in"
                icon={ZoomIn}
                disabled={span.count <= FEWEST_STEPS}
                onClick={() => zoom(1 / ZOOM)}
              />
              <IconButton
                label="Zoom out"
                icon={ZoomOut}
                disabled={span.count > last}
                onClick={() => zoom(ZOOM)}
              />
            </div>
            <div className="ruler-scale number" ref={ruler} aria-hidden="true">
              {ticksOf(span)
                .filter((tick) => Math.abs(tick - step) > 0.1 * span.count)
                .map((tick) => (
                  <span key={tick} style={{ left: percent(tick) }}>
                    {formatCount(tick)}
                  </span>
                ))}
              <b>{position}</b>
            </div>
          </div>
          <Sections traces={traces} span={span} />
        </div>
      </div>
    </Cursor>
  );
}
