import { FlaskConical } from "lucide-react";
import type { Feature } from "@/app/features";
import { ExperimentsPage } from "./ExperimentsPage";

export const feature: Feature = {
  routes: [{ path: "/", Component: ExperimentsPage }],
  navigation: { to: "/", label: "Experiments", icon: FlaskConical, order: 10 },
};
