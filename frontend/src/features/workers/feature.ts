import { Server } from "lucide-react";
import type { Feature } from "@/app/features";
import { WorkersPage } from "./WorkersPage";

export const feature: Feature = {
  routes: [{ path: "/workers", Component: WorkersPage }],
  navigation: { to: "/workers", label: "Workers", icon: Server, order: 50 },
};
