import type { Feature } from "@/app/features";
import { ExperimentPage } from "./ExperimentPage";
import { RunPage } from "./RunPage";

export const feature: Feature = {
  routes: [
    { path: "/experiments/:id", Component: ExperimentPage },
    { path: "/runs/:id", Component: RunPage },
  ],
};
