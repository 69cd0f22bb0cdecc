/** What a tab keeps across its pages and reloads, such as a form that is half filled in. */

import { SITE_ROOT } from "./site";

const named = (key: string) => `${SITE_ROOT} ${key}`;

export function recall<T>(key: string): T | undefined {
  return JSON.parse(sessionStorage.getItem(named(key)) ?? "null") ?? undefined;
}

export const remember = (key: string, value: unknown) =>
  sessionStorage.setItem(named(key), JSON.stringify(value));

export const forget = (key: string) => sessionStorage.removeItem(named(key));
