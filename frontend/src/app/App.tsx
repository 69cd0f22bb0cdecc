import { Compass } from "lucide-react";
import { Suspense, useEffect } from "react";
import { useLocation, useRoutes } from "react-router";
import { loggedIn } from "@/api/client";
import { LinkButton } from "@/ui/Button";
import { Empty, Skeleton } from "@/ui/States";
import { Toasts } from "@/ui/Toasts";
import { ConnectionBanner } from "./Connection";
import { CrashGuard } from "./CrashGuard";
import { routes } from "./features";
import { Login } from "./Login";
import { Shortcuts } from "./Shortcuts";
import { Sidebar } from "./Sidebar";
import "./app.css";

const notFound = (
  <Empty
    icon={Compass}
    title="There is no such page"
    actions={<LinkButton to="/">All experiments</LinkButton>}
  />
);

function CurrentPage() {
  useEffect(() => void window.scrollTo(0, 0), []);
  return (
    <Suspense fallback={<Skeleton height={320} />}>
      {useRoutes([...routes, { path: "*", element: notFound }])}
    </Suspense>
  );
}

function Shell() {
  const { pathname } = useLocation();
  return (
    <div className="shell">
      <a href="#main" className="button skip-link">
        Skip to the content
      </a>
      <Sidebar />
      <main id="main" tabIndex={-1}>
        <ConnectionBanner />
        <CrashGuard key={pathname}>
          <CurrentPage />
        </CrashGuard>
        <Shortcuts />
        <Toasts />
      </main>
    </div>
  );
}

export function App() {
  return loggedIn.useValue() ? <Shell /> : <Login />;
}
