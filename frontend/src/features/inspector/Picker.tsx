import { ChevronLeft, ChevronRight } from "lucide-react";
import type { PointerEvent } from "react";
import { useState } from "react";
import { formatNumber } from "@/lib/format";
import { Button, IconButton } from "@/ui/Button";
import { extent, HEIGHT, heightOf } from "./drawing";
import { indexAt, RANKS, type Rank } from "./ranks";

interface PickerProps {
  returns: readonly number[];
  ranked: readonly number[];
  index: number;
  onPick: (index: number) => void;
}

/** Every episode's return as a bar, from the worst to the best. */
export function Picker({ returns, ranked, index, onPick }: PickerProps) {
  const [pointed, setPointed] = useState<number>();
  const place = ranked.indexOf(index);
  const range = extent([Float64Array.of(0, ...returns)], { from: 0, count: returns.length + 1 });
  const zero = heightOf(0, range);
  const bar = (at: number) => {
    const top = heightOf(returns[ranked[at] as number] as number, range);
    const height = Math.max(4, Math.abs(top - zero));
    return `M${at + 0.08} ${Math.min(top, zero, HEIGHT - height)}h0.84v${height}h-0.84Z`;
  };
  const placeAt = ({ currentTarget, clientX }: PointerEvent<Element>) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    return Math.max(0, Math.min(ranked.length - 1, Math.floor(((clientX - left) / width) * ranked.length)));
  };
  const pick = (at: number) => onPick(ranked[at] as number);
  const named = ranked[pointed ?? -1];
  return (
    <nav className="card picker" aria-label="Episodes">
      <div className="row">
        {Object.entries(RANKS).map(([rank, label]) => {
          const own = indexAt(rank as Rank, ranked);
          return (
            <Button key={rank} aria-pressed={own === index} onClick={() => onPick(own)}>
              {label} <span className="muted number">{formatNumber(returns[own])}</span>
            </Button>
          );
        })}
      </div>
      <div className="picker-bars row nowrap">
        <IconButton
          label="The next worse episode"
          icon={ChevronLeft}
          disabled={place < 1}
          onClick={() => pick(place - 1)}
        />
        <svg
          viewBox={`0 0 ${ranked.length} ${HEIGHT}`}
          preserveAspectRatio="none"
          role="img"
          style={{ maxWidth: 28 * ranked.length }}
          onPointerMove={(event) => setPointed(placeAt(event))}
          onPointerLeave={() => setPointed(undefined)}
          onPointerUp={(event) => pick(placeAt(event))}
        >
          <title>
            {named === undefined
              ? "Each episode’s return, from the worst to the best"
              : `Episode ${named}: ${formatNumber(returns[named])}`}
          </title>
          <path d={ranked.map((_, at) => bar(at)).join("")} />
          {pointed !== undefined && <path className="pointed" d={bar(pointed)} />}
          {place >= 0 && <path className="picked" d={bar(place)} />}
        </svg>
        <IconButton
          label="The next better episode"
          icon={ChevronRight}
          disabled={place === ranked.length - 1}
          onClick={() => pick(place + 1)}
        />
      </div>
    </nav>
  );
}
