import { QueryClient, QueryObserver } from "@tanstack/react-query";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Refresher } from "./refresher";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** A query on screen that reads `server.value` when its request starts and answers 100 ms later. */
function watch() {
  const client = new QueryClient();
  const server = { value: 0, requests: 0 };
  const observer = new QueryObserver(client, {
    queryKey: ["curve", "a"],
    meta: { liveInterval: 500 },
    queryFn: () => {
      server.requests += 1;
      const { value } = server;
      return new Promise<number>((resolve) => setTimeout(() => resolve(value), 100));
    },
  });
  observer.subscribe(() => {});
  return { server, refresher: new Refresher(client), shown: () => observer.getCurrentResult().data };
}

test("a change during the first fetch is not missed", async () => {
  const { server, refresher, shown } = watch();
  await vi.advanceTimersByTimeAsync(10);
  server.value = 1;
  refresher.mark(["curve"]);
  await vi.advanceTimersByTimeAsync(400);
  expect(shown()).toBe(1);
});

test("a flood of changes causes few requests and ends on the last value", async () => {
  const { server, refresher, shown } = watch();
  for (server.value = 1; server.value < 200; server.value += 1) {
    refresher.mark(["curve"]);
    await vi.advanceTimersByTimeAsync(10);
  }
  refresher.mark(["curve"]);
  await vi.advanceTimersByTimeAsync(1000);
  expect(shown()).toBe(200);
  expect(server.requests).toBeLessThanOrEqual(6);
});

test("other queries are left alone", async () => {
  const { server, refresher } = watch();
  refresher.mark(["curve", "b"]);
  await vi.advanceTimersByTimeAsync(1000);
  expect(server.requests).toBe(1);
});
