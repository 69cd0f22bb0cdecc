import type { Feature } from "@/app/features";
import { TokensPage } from "./TokensPage";

export const feature: Feature = { routes: [{ path: "/tokens", Component: TokensPage }] };
