import { Upload } from "lucide-react";
import type { Feature } from "@/app/features";
import { ImportsPage } from "./ImportsPage";

export const feature: Feature = {
  routes: [{ path: "/imports", Component: ImportsPage }],
  navigation: { to: "/imports", label: "Imports", icon: Upload, order: 40 },
};
