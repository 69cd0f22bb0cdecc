import type { Feature } from "@/app/features";
import { GridPage } from "./GridPage";

export const feature: Feature = { routes: [{ path: "/grids/:id", Component: GridPage }] };
