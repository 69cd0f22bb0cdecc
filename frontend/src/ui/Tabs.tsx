import type { ReactNode } from "react";
import { Link, useSearchParams } from "react-router";
import { withChanges } from "@/lib/address";

interface Tab {
  key: string;
  label: string;
  content: ReactNode;
}

/** Shows the tab that the address names in `tab`, else the first. */
export function Tabs({ label, tabs }: { label: string; tabs: readonly (Tab | false)[] }) {
  const [params] = useSearchParams();
  const shown = tabs.filter((tab) => tab !== false);
  const current = shown.find((tab) => tab.key === params.get("tab")) ?? shown[0];
  return (
    <>
      <nav className="tabs" aria-label={label}>
        {shown.map((tab, index) => (
          <Link
            key={tab.key}
            to={{ search: withChanges(params, { tab: index === 0 ? null : tab.key }) }}
            aria-current={tab === current ? "page" : undefined}
          >
            {tab.label}
          </Link>
        ))}
      </nav>
      {current?.content}
    </>
  );
}
