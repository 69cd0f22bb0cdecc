/**
 * An exponential moving average, debiased so that it starts at the first value rather than at zero.
 * Non-finite values stay as they are and do not enter the average.
 */
export function smooth(values: readonly number[], weight: number): number[] {
  let sum = 0;
  let mass = 0;
  return values.map((value) => {
    if (!Number.isFinite(value)) return value;
    sum = sum * weight + value;
    mass = mass * weight + 1;
    return sum / mass;
  });
}
