import { SlidersHorizontal } from "lucide-react";
import { lazy } from "react";
import type { Feature } from "@/app/features";

const StudiesPage = lazy(async () => ({ default: (await import("./StudiesPage")).StudiesPage }));
const StudyPage = lazy(async () => ({ default: (await import("./StudyPage")).StudyPage }));

export const feature: Feature = {
  routes: [
    { path: "/studies", Component: StudiesPage },
    { path: "/studies/:id", Component: StudyPage },
  ],
  navigation: { to: "/studies", label: "Studies", icon: SlidersHorizontal, order: 30 },
};
