import { FlaskConical } from "lucide-react";
import { queryClient } from "@/api/client";
import { experimentsQuery } from "@/api/experiments";
import type { Feature } from "@/app/features";
import { ExperimentsPage } from "./ExperimentsPage";
import { filtersOf } from "./listView";

const preload = (search: URLSearchParams) => queryClient.prefetchQuery(experimentsQuery(filtersOf(search)));

export const feature: Feature = {
  routes: [{ path: "/", Component: ExperimentsPage, preload }],
  navigation: { to: "/", label: "Experiments", icon: FlaskConical, order: 10 },
};
