import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Download, FolderOpen } from "lucide-react";
import { useState } from "react";
import { API_ROOT, api, unwrap } from "@/api/client";
import { isActive, onRun, type Run } from "@/api/experiments";
import { formatBytes, formatCount } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { DataTable } from "@/ui/Data";
import { Empty, Loaded } from "@/ui/States";

const AT_ONCE = 100;

const addressOf = (run: Run, path: string) =>
  `${API_ROOT}/runs/${run.id}/files/${path.split("/").map(encodeURIComponent).join("/")}`;

function FilesOfRun({ run }: { run: Run }) {
  const [cursor, setCursor] = useState(0);
  const params = { ...onRun(run.id).params, query: { cursor, limit: AT_ONCE } };
  const query = useQuery({
    queryKey: ["run", run.id, "files", cursor],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{run_id}/files", { params })),
    placeholderData: keepPreviousData,
    meta: { liveInterval: 1000 },
  });
  const total = query.data?.total ?? 0;
  const last = Math.min(cursor + AT_ONCE, total);
  const paging = (total > AT_ONCE || cursor > 0) && (
    <>
      <span className="muted small">
        {formatCount(cursor + 1)} to {formatCount(last)} of {formatCount(total)}
      </span>
      <Button disabled={cursor === 0} onClick={() => setCursor(cursor - AT_ONCE)}>
        Previous
      </Button>
      <Button disabled={last === total} onClick={() => setCursor(cursor + AT_ONCE)}>
        Next
      </Button>
    </>
  );
  const hint = isActive(run) ? "Copied from its folder from time to time, and when it ends." : undefined;
  return (
    <Card title="Files" hint={hint} actions={paging} flush>
      <Loaded query={query}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon={FolderOpen} title="No files">
              What the script writes in its run’s folder is kept here.
            </Empty>
          ) : (
            <DataTable label="Files" columns={{ File: "", Size: "right" }} withActions>
              {items.map(({ path, size }) => (
                <tr key={path}>
                  <th scope="row" className="mono wrap">
                    {path}
                  </th>
                  <td className="right number muted">{formatBytes(size)}</td>
                  <td className="right">
                    <a
                      className="button quiet icon-only"
                      href={addressOf(run, path)}
                      download
                      aria-label={`Download ${path}`}
                      title="Download"
                    >
                      <Download />
                    </a>
                  </td>
                </tr>
              ))}
            </DataTable>
          )
        }
      </Loaded>
    </Card>
  );
}

/** What a script has written in its run's folder. */
export const Files = ({ run }: { run: Run }) => <FilesOfRun key={run.id} run={run} />;
