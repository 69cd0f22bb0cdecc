import type { LucideIcon } from "lucide-react";
import { matchRoutes, type RouteObject } from "react-router";

type Route = RouteObject & {
  /** Asks for what the page will need, when it is the first to open: the server then works while React does. */
  preload?: (search: URLSearchParams) => void;
};

/** What a folder under `features/` adds to the app, by exporting it as `feature` from its `feature.ts`. */
export interface Feature {
  routes: Route[];
  navigation?: { to: string; label: string; icon: LucideIcon; order: number };
}

const features = Object.values(
  import.meta.glob<Feature>("../features/*/feature.ts", { eager: true, import: "feature" }),
);

export const routes = features.flatMap((feature) => feature.routes);

export function preloadPage(basename: string): void {
  const [match] = matchRoutes(routes, location.pathname, basename) ?? [];
  match?.route.preload?.(new URLSearchParams(location.search));
}

export const navigation = features
  .flatMap((feature) => feature.navigation ?? [])
  .sort((a, b) => a.order - b.order);
