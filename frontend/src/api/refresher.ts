import type { Query, QueryClient, QueryKey } from "@tanstack/react-query";

const TICK_MS = 50;
const DEFAULT_INTERVAL_MS = 400;

/**
 * Turns a flood of "this changed" into a few refetches. The first is immediate, later ones keep the query's
 * interval, and a change during a fetch causes one more, so the last change is never missed.
 */
export class Refresher {
  private readonly changed = new Set<Query>();
  private readonly refreshedAt = new WeakMap<Query, number>();
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly client: QueryClient) {}

  /** Marks the queries whose key starts with `queryKey`, or all of them. */
  mark(queryKey?: QueryKey): void {
    for (const query of this.client.getQueryCache().findAll({ queryKey })) this.changed.add(query);
    this.timer ??= setTimeout(() => this.flush());
  }

  private flush(): void {
    const now = Date.now();
    for (const query of this.changed) {
      const interval = query.meta?.liveInterval ?? DEFAULT_INTERVAL_MS;
      const waited = now - (this.refreshedAt.get(query) ?? -Infinity);
      if (query.state.fetchStatus === "fetching" || waited < interval) continue;
      this.changed.delete(query);
      this.refreshedAt.set(query, now);
      void this.client.invalidateQueries({ queryKey: query.queryKey, exact: true });
    }
    this.timer = this.changed.size > 0 ? setTimeout(() => this.flush(), TICK_MS) : undefined;
  }
}
