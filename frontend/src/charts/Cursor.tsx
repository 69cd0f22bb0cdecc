import { type KeyboardEvent, type PointerEvent, useEffect, useMemo, useRef, useState } from "react";
import { createStore } from "@/lib/store";
import { EDGE_ROOM, MARGIN } from "./figure";
import { type Line, nearestIndex, type Range } from "./line";
import { Readout } from "./Readout";
import type { ChartView } from "./view";

/** One cursor for all the charts of a page. */
const sharedCursor = createStore<number | null>(null);

/** A drag over less than this share of the axis is a click. */
const LEAST_DRAG = 0.015;

/** A click waits this long, the usual limit of a double click, before it picks a point. */
const DOUBLE_CLICK_MS = 500;

interface CursorProps {
  title: string;
  lines: readonly Line[];
  range: Range;
  view: ChartView;
  onZoom: (range: Range | null) => void;
  onPick?: (x: number) => void;
}

/** The layer over a plot that takes the pointer and the keyboard: read values, zoom, pick a point. */
export function Cursor({ title, lines, range, view, onZoom, onPick }: CursorProps) {
  const cursor = sharedCursor.useValue();
  const [active, setActive] = useState(false);
  const [drag, setDrag] = useState<Range | null>(null);
  const pendingPick = useRef<number>(undefined);
  const forgetPick = () => clearTimeout(pendingPick.current);
  useEffect(() => () => clearTimeout(pendingPick.current), []);
  const [min, max] = range;
  const span = max - min;
  const stops = useMemo(
    () =>
      [...new Set(lines.flatMap((line) => line.x))].filter((x) => x >= min && x <= max).sort((a, b) => a - b),
    [lines, min, max],
  );
  useEffect(() => (active ? () => sharedCursor.set(null) : undefined), [active]);

  const shareOf = (x: number) => ((x - min) / span + EDGE_ROOM) / (1 + 2 * EDGE_ROOM);
  const percent = (share: number) => `${share * 100}%`;
  const snap = (x: number) => stops[nearestIndex(stops, x)] ?? null;

  function xOf(event: PointerEvent): number {
    const box = event.currentTarget.getBoundingClientRect();
    const share = ((event.clientX - box.left) / box.width) * (1 + 2 * EDGE_ROOM) - EDGE_ROOM;
    return min + Math.min(1, Math.max(0, share)) * span;
  }

  function moveTo(x: number | null | undefined) {
    setActive(true);
    sharedCursor.set(x ?? null);
  }

  function zoomTo(from: number, to: number) {
    const scale = view.x === "time" ? 1000 : 1;
    onZoom([Math.floor(Math.min(from, to) * scale) / scale, Math.ceil(Math.max(from, to) * scale) / scale]);
  }

  function release(event: PointerEvent) {
    if (!drag) return;
    const x = xOf(event);
    const picked = snap(x);
    setDrag(null);
    if (Math.abs(x - drag[0]) > span * LEAST_DRAG) zoomTo(drag[0], x);
    else if (picked !== null && onPick)
      pendingPick.current = window.setTimeout(onPick, DOUBLE_CLICK_MS, picked);
  }

  function press(event: KeyboardEvent) {
    const index = cursor === null ? stops.length - 1 : nearestIndex(stops, cursor);
    const here = stops[index] ?? min;
    const stride = event.shiftKey ? 10 : 1;
    const action = {
      ArrowLeft: () => moveTo(stops[Math.max(0, index - stride)]),
      ArrowRight: () => moveTo(stops[Math.min(stops.length - 1, index + stride)]),
      Home: () => moveTo(stops[0]),
      End: () => moveTo(stops.at(-1)),
      "+": () => zoomTo((min + here) / 2, (max + here) / 2),
      "-": () => onZoom(null),
      Enter: () => onPick?.(here),
      Escape: () => setActive(false),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  // Learning curves rise, so the table goes to one of the two corners that they leave empty.
  const share = cursor !== null && cursor >= min && cursor <= max ? shareOf(cursor) : null;
  return (
    <div
      className="chart-cursor"
      style={{
        inset: `${MARGIN.t}px ${MARGIN.r}px ${MARGIN.b}px ${MARGIN.l}px`,
        cursor: onPick && "pointer",
      }}
      role="application"
      tabIndex={0}
      aria-label={`Chart of ${title}. Arrow keys read values, plus zooms in, minus resets.`}
      onKeyDown={press}
      onBlur={() => setActive(false)}
      onDoubleClick={() => {
        forgetPick();
        onZoom(null);
      }}
      onPointerDown={(event) => {
        if (event.button !== 0) return;
        forgetPick();
        event.currentTarget.setPointerCapture(event.pointerId);
        setDrag([xOf(event), xOf(event)]);
        moveTo(snap(xOf(event)));
      }}
      onPointerMove={(event) => {
        if (drag) setDrag([drag[0], xOf(event)]);
        moveTo(snap(xOf(event)));
      }}
      onPointerUp={release}
      onPointerCancel={() => setDrag(null)}
      onPointerLeave={(event) => event.pointerType === "mouse" && setActive(false)}
    >
      {drag && (
        <div
          className="chart-selection"
          style={{
            left: percent(shareOf(Math.min(...drag))),
            right: percent(1 - shareOf(Math.max(...drag))),
          }}
        />
      )}
      {share !== null && <div className="chart-rule" style={{ left: percent(share) }} />}
      <div aria-live="polite">
        {active && share !== null && cursor !== null && (
          <div
            className="readout floating"
            style={share < 0.5 ? { right: 4, bottom: 4 } : { left: 4, top: 0 }}
          >
            <Readout lines={lines} x={cursor} view={view} />
          </div>
        )}
      </div>
    </div>
  );
}
