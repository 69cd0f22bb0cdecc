import { useMutation } from "@tanstack/react-query";
import { ChartLine, ChevronDown, Copy, Download, FileText } from "lucide-react";
import { api, unwrap } from "@/api/client";
import { curveParameters, useChartView } from "@/charts/view";
import { downloadBlob } from "@/lib/download";
import { Button } from "@/ui/Button";
import { copyText } from "@/ui/Code";
import { Menu, MenuItem } from "@/ui/Menu";
import { type ComparisonRequest, saveComparisonFigure } from "./queries";

const FIGURES = [
  { kind: "curves", label: "Curves" },
  { kind: "scores", label: "Scores" },
  { kind: "aggregates", label: "Aggregates", acrossOnly: true },
  { kind: "profiles", label: "Profiles", acrossOnly: true },
] as const;
const TABLES = [
  { format: "markdown", label: "Markdown" },
  { format: "latex", label: "LaTeX" },
] as const;

export function ExportMenu({ request: body, across }: { request: ComparisonRequest; across: boolean }) {
  const task = useMutation({ mutationFn: (run: () => Promise<void>) => run() });
  const [view] = useChartView();
  const drawing = { ...curveParameters(view), log: view.log, seeds: view.seeds };

  async function saveReport() {
    const params = { query: drawing };
    const file = await unwrap(api.POST("/api/v1/comparisons/report", { body, params, parseAs: "blob" }));
    downloadBlob(file, "comparison.html");
  }
  async function copyTable(format: (typeof TABLES)[number]["format"]) {
    const params = { query: { format } };
    await copyText(await unwrap(api.POST("/api/v1/comparisons/table", { body, params, parseAs: "text" })));
  }

  const trigger = (
    <Button icon={Download} busy={task.isPending}>
      Export
      <ChevronDown />
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      <MenuItem icon={FileText} onSelect={() => task.mutate(saveReport)}>
        Report as HTML
      </MenuItem>
      {TABLES.map(({ format, label }) => (
        <MenuItem key={format} icon={Copy} onSelect={() => task.mutate(() => copyTable(format))}>
          Copy tables as {label}
        </MenuItem>
      ))}
      {FIGURES.filter((figure) => across || !("acrossOnly" in figure)).map(({ kind, label }) => (
        <MenuItem
          key={kind}
          icon={ChartLine}
          onSelect={() => task.mutate(() => saveComparisonFigure(body, kind, "pdf", drawing))}
        >
          {label} as PDF
        </MenuItem>
      ))}
    </Menu>
  );
}
