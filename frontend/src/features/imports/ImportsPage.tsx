import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { useMayWrite } from "@/api/session";
import { Button } from "@/ui/Button";
import { Page } from "@/ui/Page";
import { Loaded } from "@/ui/States";
import { DropZone } from "./DropZone";
import { Report } from "./Report";
import "./imports.css";

const FIRST_SHOWN = 20;
const MOST_SHOWN = 200;

export function ImportsPage() {
  const [limit, setLimit] = useState(FIRST_SHOWN);
  const mayWrite = useMayWrite();
  const imports = useQuery({
    queryKey: ["jobs", "import", limit],
    queryFn: () => unwrap(api.GET("/api/v1/imports", { params: { query: { limit } } })),
    placeholderData: keepPreviousData,
  });
  return (
    <Page
      title="Imports"
      below="Runs from elsewhere become ordinary experiments, plotted and compared beside the others."
    >
      {mayWrite ? <DropZone /> : <p className="muted">A read-only token cannot import.</p>}
      <Loaded query={imports} height={60}>
        {({ items, next }) =>
          items.length > 0 && (
            <>
              <h2>Reports</h2>
              <div className="stack tight">
                {items.map((item, index) => (
                  <Report key={item.id} item={item} latest={index === 0} />
                ))}
              </div>
              {next && limit < MOST_SHOWN && (
                <Button onClick={() => setLimit(MOST_SHOWN)}>Show older imports</Button>
              )}
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
