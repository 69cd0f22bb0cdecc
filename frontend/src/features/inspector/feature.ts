import type { Feature } from "@/app/features";
import { InspectorPage, ScorePage } from "./InspectorPage";

export const feature: Feature = {
  routes: [
    { path: "/evaluations/:id/episodes/:index", Component: InspectorPage },
    { path: "/runs/:id/episodes/:index", Component: ScorePage },
  ],
};
