import "./styles/index.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter } from "react-router";
import { SITE_ROOT } from "@/lib/site";
import { queryClient } from "./api/client";
import { followEvents } from "./api/live";
import { logInFromAddress, sessionQuery } from "./api/session";
import { App } from "./app/App";
import { preloadPage } from "./app/features";

// A login link that is pasted into an open tab changes only the fragment, and loads nothing.
window.addEventListener("hashchange", logInFromAddress);

async function start() {
  const basename = new URL(SITE_ROOT).pathname;
  await logInFromAddress();
  // While the stream opens, so that the first page knows whether to show the controls that write.
  void queryClient.prefetchQuery(sessionQuery);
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
