import type { QueryKey } from "@tanstack/react-query";
import { createStore } from "@/lib/store";
import { API_ROOT, loggedIn, queryClient } from "./client";
import { Refresher } from "./refresher";

export const connection = createStore<"connecting" | "live" | "lost">("connecting");

const RETRY_MS = 1000;
const LONGEST_OPENING_MS = 400;

interface Changes {
  points: { experiment_id: string; series: { tag: string; start: number }[] };
  run: { id: string; experiment_id: string };
  experiment: { id: string };
  job: { kind: string; run_id: string | null };
}

/** The queries that each kind of event makes stale, by the start of their keys. */
const STALE: { [Kind in keyof Changes]: (change: Changes[Kind]) => QueryKey[] } = {
  points: ({ experiment_id, series }) => [
    ...series.map(({ tag }) => ["curve", experiment_id, tag]),
    ...(series.some(({ start }) => start === 0) ? [["tags", experiment_id]] : []),
    ["diagnostics", experiment_id],
  ],
  run: ({ id, experiment_id }) => [
    ["run", id],
    ["experiment", experiment_id],
    ["experiments"],
    ["diagnostics", experiment_id],
  ],
  experiment: ({ id }) => [["experiment", id], ["tags", id], ["curve", id], ["experiments"], ["facets"]],
  job: ({ kind, run_id }) => [...(run_id ? [["run", run_id]] : []), ["jobs", "all"], ["jobs", kind]],
};

const refresher = new Refresher(queryClient);

function listen<Kind extends keyof Changes>(source: EventSource, kind: Kind): void {
  source.addEventListener(kind, (event) => {
    for (const key of STALE[kind](JSON.parse(event.data))) refresher.mark(key);
  });
}

let source: EventSource | undefined;
let retry: number | undefined;

function reopen(): void {
  source?.close();
  clearTimeout(retry);
  if (!loggedIn.get()) connection.set("connecting");
  // Browsers allow six connections to a server, so hidden tabs give theirs up.
  if (!loggedIn.get() || document.hidden) return;
  source = new EventSource(`${API_ROOT}/events`);
  for (const kind of Object.keys(STALE)) listen(source, kind as keyof Changes);
  source.addEventListener("reset", () => refresher.mark());
  source.addEventListener("ready", () => {
    refresher.mark();
    connection.set("live");
  });
  source.addEventListener("error", () => {
    source?.close();
    // The very first failure mostly means that nobody has logged in yet.
    connection.set(retry === undefined && connection.get() === "connecting" ? "connecting" : "lost");
    // A stream does not say why it failed. An ordinary request finds out if the login has ended.
    refresher.mark(["session"]);
    retry = window.setTimeout(reopen, RETRY_MS);
  });
}

/**
 * Keeps the page's queries current. Events only say what changed and no points pile up here, so a tab left
 * open does not grow. A new stream reads again all that was read before it, so the first page does well to
 * wait for this, which resolves once the stream has opened, has failed, or is late.
 */
export function followEvents(): Promise<void> {
  document.addEventListener("visibilitychange", reopen);
  for (const change of ["offline", "online"]) window.addEventListener(change, reopen);
  loggedIn.subscribe(reopen);
  reopen();
  return new Promise((resolve) => {
    for (const outcome of ["ready", "error"]) source?.addEventListener(outcome, () => resolve());
    setTimeout(resolve, LONGEST_OPENING_MS);
  });
}
