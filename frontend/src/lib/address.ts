import { useCallback } from "react";
import { useNavigate, useSearchParams } from "react-router";

type AddressChanges = Record<string, string | readonly string[] | null>;

/** The query string as state, so that a link reproduces the view. An empty or null value removes its key. */
export function useAddress(): [URLSearchParams, (changes: AddressChanges) => void] {
  const [params] = useSearchParams();
  const navigate = useNavigate();
  const update = useCallback(
    (changes: AddressChanges) => {
      // The window's address is never behind, as `params` is between two quick changes.
      void navigate({ search: withChanges(window.location.search, changes) }, { replace: true });
    },
    [navigate],
  );
  return [params, update];
}

export function withChanges(search: string | URLSearchParams, changes: AddressChanges): string {
  const params = new URLSearchParams(search);
  for (const [key, value] of Object.entries(changes)) {
    params.delete(key);
    for (const item of [value].flat()) if (item) params.append(key, item);
  }
  return params.toString();
}

/** `value` if it is one of `choices`, else the first of them. */
export function oneOf<const T extends string>(value: string | null, choices: readonly [T, ...T[]]): T {
  return choices.find((choice) => choice === value) ?? choices[0];
}
