import type { Feature } from "@/app/features";
import { loadPlotly } from "@/charts/Plot";
import { ExperimentPage } from "./ExperimentPage";
import { RunPage } from "./RunPage";

export const feature: Feature = {
  routes: [
    { path: "/experiments/:id", Component: ExperimentPage, preload: loadPlotly },
    { path: "/runs/:id", Component: RunPage, preload: loadPlotly },
  ],
};
