import type { LucideIcon } from "lucide-react";
import type { RouteObject } from "react-router";

/** What a folder under `features/` adds to the app, by exporting it as `feature` from its `feature.ts`. */
export interface Feature {
  routes: RouteObject[];
  navigation?: { to: string; label: string; icon: LucideIcon; order: number };
}

const features = Object.values(
  import.meta.glob<Feature>("../features/*/feature.ts", { eager: true, import: "feature" }),
);

export const routes = features.flatMap((feature) => feature.routes);

export const navigation = features
  .flatMap((feature) => feature.navigation ?? [])
  .sort((a, b) => a.order - b.order);
