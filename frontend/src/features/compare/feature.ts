import { Scale } from "lucide-react";
import type { Feature } from "@/app/features";
import { ComparePage } from "./ComparePage";
import { preload } from "./preload";

export const feature: Feature = {
  routes: [{ path: "/compare", Component: ComparePage, preload }],
  navigation: { to: "/compare", label: "Compare", icon: Scale, order: 20 },
};
