import { MutationCache, QueryClient } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import type { Readable } from "openapi-typescript-helpers";
import { Refused } from "@/lib/problems";
import { SITE_ROOT } from "@/lib/site";
import { createStore } from "@/lib/store";
import { toast } from "@/ui/Toasts";
import type { components, paths } from "./schema";

/** The API's models as the client returns them, where a tuple is an array. */
export type Schemas = { [Name in keyof components["schemas"]]: Readable<components["schemas"][Name]> };

export const API_ROOT = `${SITE_ROOT}/api/v1`;

export const api = createClient<paths>({ baseUrl: SITE_ROOT });

/** False once the server has refused a request for want of a login. */
export const loggedIn = createStore(true);

export class ApiError extends Refused {
  /** `status` is 0 when no answer came. */
  constructor(
    readonly status: number,
    body?: unknown,
  ) {
    const { detail, errors } = (body ?? {}) as Partial<Schemas["Problem"]>;
    super(
      errors ?? [],
      detail ?? (status ? `The server answered with status ${status}.` : "The server cannot be reached."),
    );
  }
}

/** The data of a request's answer; anything else is thrown as an `ApiError`. */
export async function unwrap<T>(
  request: Promise<{ data?: T; error?: unknown; response: Response }>,
): Promise<T> {
  const { data, error, response } = await request.catch(() => {
    throw new ApiError(0);
  });
  if (response.status === 401) loggedIn.set(false);
  if (!response.ok) throw new ApiError(response.status, error);
  return data as T;
}

/** A request for an address that the typed client does not know. An answer that is not JSON gives undefined. */
export function fetchJson(url: string, options?: RequestInit) {
  const answer = async (response: Response) => {
    const body = await response.json().catch(() => undefined);
    return { response, data: body, error: body };
  };
  return unwrap(fetch(url, options).then(answer));
}

export const queryClient = new QueryClient({
  // The event stream says when data is stale. The server is often local, so being offline means nothing.
  defaultOptions: {
    queries: { retry: false, refetchOnWindowFocus: false, networkMode: "always", gcTime: 60_000 },
    mutations: { networkMode: "always" },
  },
  mutationCache: new MutationCache({
    onError(error, _variables, _result, mutation) {
      if (!mutation.meta?.showsError) toast("bad", error.message);
    },
    onSuccess: () => void queryClient.invalidateQueries({ predicate: (query) => !query.meta?.settled }),
  }),
});

declare module "@tanstack/react-query" {
  interface Register {
    queryMeta: {
      /** The least time between two refreshes by events, in milliseconds. */
      liveInterval?: number;
      /** Nothing that the user does changes this, so it is not read again after a mutation. */
      settled?: boolean;
    };
    /** Without `showsError`, a failure is shown as a toast. */
    mutationMeta: { showsError?: boolean };
  }
}
