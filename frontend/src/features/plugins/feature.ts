import { Puzzle } from "lucide-react";
import { lazy } from "react";
import type { Feature } from "@/app/features";

const Component = lazy(async () => ({ default: (await import("./PluginsPage")).PluginsPage }));

export const feature: Feature = {
  routes: [{ path: "/plugins", Component }],
  navigation: { to: "/plugins", label: "Plugins", icon: Puzzle, order: 60 },
};
