import { queryOptions } from "@tanstack/react-query";
import { createStore } from "@/lib/store";
import { ApiError, api, loggedIn, queryClient, unwrap } from "./client";

const mayWrite = createStore(true);

/** False for a read-only token. It only decides what is shown: it is the server that refuses. */
export const useMayWrite = mayWrite.useValue;

export const sessionQuery = queryOptions({
  queryKey: ["session"],
  async queryFn() {
    const session = await unwrap(api.GET("/api/v1/session"));
    mayWrite.set(!session.read_only);
    return session;
  },
  meta: { settled: true },
});

export async function logIn(token: string): Promise<void> {
  // A header cannot hold anything else, so the request could not even be sent.
  if (!/^[ -~]+$/.test(token)) throw new ApiError(401);
  await unwrap(api.POST("/api/v1/session", { headers: { Authorization: `Bearer ${token}` } }));
  loggedIn.set(true);
  void queryClient.invalidateQueries(sessionQuery);
}

export async function logOut(): Promise<void> {
  await unwrap(api.DELETE("/api/v1/session"));
  loggedIn.set(false);
  queryClient.clear();
  sessionStorage.clear();
}

/** The token in a login link's fragment, or in any text that holds such a link. */
export function tokenIn(text: string): string | undefined {
  const encoded = /#token=([^&\s]+)/.exec(text)?.[1];
  // Tokens may hold "+", which URLSearchParams would read as a space.
  return encoded && (new URLSearchParams(`t=${encoded.replaceAll("+", "%2B")}`).get("t") ?? undefined);
}

/** Logs in with the address's `#token=`, if it has one, and removes that from the address. */
export async function logInFromAddress(): Promise<void> {
  const token = tokenIn(location.hash);
  if (!token) return;
  history.replaceState(history.state, "", location.pathname + location.search);
  // After a stale link the cookie may still be good; the page's first request finds out.
  await logIn(token).catch(() => loggedIn.set(true));
}
