export const RANKS = { worst: "Worst", median: "Median", best: "Best" } as const;
export type Rank = keyof typeof RANKS;

/** The episodes' indices from the worst to the best. Ties keep their order, as on the server. */
export const byReturn = (returns: readonly number[]) =>
  [...returns.keys()].sort((a, b) => (returns[a] ?? 0) - (returns[b] ?? 0));

export function indexAt(rank: Rank, ranked: readonly number[]): number {
  const last = ranked.length - 1;
  return ranked[{ worst: 0, median: Math.floor(last / 2), best: last }[rank]] ?? 0;
}
