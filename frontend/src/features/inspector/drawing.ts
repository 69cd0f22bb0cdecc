/** The steps that the timeline shows. Step n takes the stretch from n to n + 1. */
export interface Span {
  from: number;
  count: number;
}

/** The most columns that are drawn. With more steps, each column holds several. */
export const WIDTH = 1000;
export const HEIGHT = 100;

export const shareOf = (step: number, { from, count }: Span) => (step - from) / count;

/** The lowest and highest finite value in the span. */
export function extent(series: readonly Float64Array[], { from, count }: Span): [number, number] {
  let [low, high] = [Infinity, -Infinity];
  for (const values of series) {
    const end = Math.min(from + count, values.length);
    for (let step = from; step < end; step++) {
      const value = values[step] as number;
      if (!Number.isFinite(value)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return low <= high ? [low, high] : [0, 0];
}

export const heightOf = (value: number, [low, high]: [number, number]) =>
  high > low ? (HEIGHT * (high - value)) / (high - low) : HEIGHT / 2;

/** Unbroken stretches of a line, as points. A column keeps its lowest and highest value, so no spike is lost. */
export function stretches(values: Float64Array, span: Span, range: [number, number], stepped = false) {
  const each = Math.ceil(span.count / WIDTH);
  const end = Math.min(span.from + span.count, values.length);
  const found: [number, number][][] = [];
  let points: [number, number][] = [];
  for (let first = span.from; first < end; first += each) {
    const finite = values.subarray(first, Math.min(first + each, end)).filter(Number.isFinite);
    if (finite.length === 0) {
      points = [];
      continue;
    }
    if (points.length === 0) found.push(points);
    const ends = [Math.min(...finite), Math.max(...finite)];
    if ((finite[0] as number) > (finite.at(-1) as number)) ends.reverse();
    const offsets = stepped ? [0, each] : [each / 2, each / 2];
    ends.forEach((value, n) => {
      points.push([WIDTH * shareOf(first + (offsets[n] as number), span), heightOf(value, range)]);
    });
  }
  return found;
}

export const pathOf = (points: readonly [number, number][]) =>
  `M${points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
