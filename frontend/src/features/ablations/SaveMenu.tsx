import { useMutation } from "@tanstack/react-query";
import { ChartLine, ChevronDown, Copy, Download, FileDown } from "lucide-react";
import { saveCsv } from "@/charts/csv";
import { downloadBlob } from "@/lib/download";
import { Button } from "@/ui/Button";
import { copyText } from "@/ui/Code";
import { Menu, MenuItem } from "@/ui/Menu";

const FIGURE_FORMATS = ["pdf", "svg", "png"] as const;

interface SaveMenuProps {
  /** Of the files, without a suffix. */
  name: string;
  table: (format: "markdown" | "latex" | "csv") => Promise<string>;
  figure: (format: (typeof FIGURE_FORMATS)[number]) => Promise<Blob>;
}

/** Saves a plot of scores against a setting, as the server draws it for a paper. */
export function SaveMenu({ name, table, figure }: SaveMenuProps) {
  const task = useMutation({ mutationFn: (run: () => Promise<void>) => run() });
  const saveTable = async () => saveCsv(await table("csv"), name);
  const trigger = (
    <Button icon={Download} busy={task.isPending}>
      Save
      <ChevronDown />
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      {FIGURE_FORMATS.map((format) => (
        <MenuItem
          key={format}
          icon={ChartLine}
          onSelect={() => task.mutate(async () => downloadBlob(await figure(format), `${name}.${format}`))}
        >
          Figure as {format.toUpperCase()}
        </MenuItem>
      ))}
      <MenuItem icon={FileDown} onSelect={() => task.mutate(saveTable)}>
        Table as CSV
      </MenuItem>
      <MenuItem icon={Copy} onSelect={() => task.mutate(async () => copyText(await table("markdown")))}>
        Copy table as Markdown
      </MenuItem>
      <MenuItem icon={Copy} onSelect={() => task.mutate(async () => copyText(await table("latex")))}>
        Copy table as LaTeX
      </MenuItem>
    </Menu>
  );
}
