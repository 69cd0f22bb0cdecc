import "./styles/index.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter } from "react-router";
import { SITE_ROOT } from "@/lib/site";
import { queryClient } from "./api/client";
import { followEvents } from "./api/live";
import { logInFromAddress } from "./api/session";
import { App } from "./app/App";
import { preloadPage } from "./app/features";

// A login link that is pasted into an open tab changes only the fragment, and loads nothing.
window.addEventListener("hashchange", logInFromAddress);

async function start() {
  const basename = new URL(SITE_ROOT).pathname;
  await logInFromAddress();
  await followEvents();
  preloadPage(basename);
  createRoot(document.getElementById("root") as HTMLElement).render(
    <StrictMode>
      <QueryClientProvider client={queryClient}>
        <BrowserRouter basename={basename} useTransitions={false}>
          <App />
        </BrowserRouter>
      </QueryClientProvider>
    </StrictMode>,
  );
}

void start();
