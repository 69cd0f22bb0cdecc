import { lazy } from "react";
import type { Feature } from "@/app/features";

export const feature: Feature = {
  routes: [{ path: "/new", Component: lazy(async () => ({ default: (await import("./NewPage")).NewPage })) }],
};
