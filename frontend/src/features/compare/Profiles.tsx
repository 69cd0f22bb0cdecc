import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useMemo } from "react";
import { joinRows, saveCsv, textCell } from "@/charts/csv";
import { baseLayout, type Figure } from "@/charts/figure";
import { Key } from "@/charts/Legend";
import { Plot } from "@/charts/Plot";
import { faded, INKS, type Ink, type Pen } from "@/charts/palette";
import type { Trace } from "@/charts/traces";
import { useTheme } from "@/lib/theme";
import { IconButton } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { Menu, MenuItem } from "@/ui/Menu";
import { type Across, type ComparisonRequest, saveComparisonFigure } from "./queries";

const HEIGHT = 280;

function profileFigure({ agents, thresholds }: Across, pens: readonly Pen[], ink: Ink): Figure {
  const steps = { type: "scatter", mode: "lines", x: thresholds.map(Number) } as const;
  const data = agents.flatMap(({ profile: { share, low, high } }, index): Trace[] => {
    const pen = pens[index] as Pen;
    const edge = { ...steps, line: { width: 0, shape: "hv" } } as const;
    const band: Trace[] =
      low && high
        ? [
            { ...edge, y: low },
            { ...edge, y: high, fill: "tonexty", fillcolor: faded(pen.color, 0.16) },
          ]
        : [];
    return [...band, { ...steps, y: share, line: { ...pen, width: 2, shape: "hv" } }];
  });
  const base = baseLayout(ink);
  const layout = {
    ...base,
    margin: { ...base.margin, b: 42 },
    xaxis: { ...base.xaxis, title: { text: "Normalised score", font: { size: 12 } } },
    yaxis: { ...base.yaxis, range: [-0.02, 1.02], tickformat: ".0%" },
  };
  return { data, layout };
}

function profileCsv({ agents, thresholds }: Across): string {
  const rows = agents.flatMap(({ name, profile: { share, low, high } }) =>
    thresholds.map((score, index) => [textCell(name), score, share[index], low?.[index], high?.[index]]),
  );
  const header = ["agent", "normalised_score", "share_above", "ci95_low", "ci95_high"];
  return joinRows([header, ...rows]);
}

interface ProfilesProps {
  across: Across;
  pens: readonly Pen[];
  request: ComparisonRequest;
}

export function Profiles({ across, pens, request }: ProfilesProps) {
  const save = useMutation({
    mutationFn: (format: "png" | "svg") => saveComparisonFigure(request, "profiles", format),
  });
  const menu = (
    <Menu
      trigger={<IconButton label="Save the performance profiles" icon={Download} busy={save.isPending} />}
    >
      <MenuItem onSelect={() => save.mutate("png")}>PNG image</MenuItem>
      <MenuItem onSelect={() => save.mutate("svg")}>SVG image</MenuItem>
      <MenuItem onSelect={() => saveCsv(profileCsv(across), "comparison-profiles")}>
        CSV of the points drawn
      </MenuItem>
    </Menu>
  );
  const theme = useTheme();
  const figure = useMemo(() => profileFigure(across, pens, INKS[theme]), [across, pens, theme]);
  return (
    <Card
      title="Performance profiles"
      hint="The share of runs above each score, with 95% bands."
      actions={menu}
      flush
    >
      <Plot figure={figure} height={HEIGHT} />
      <ul className="chart-legend compare-legend">
        {across.agents.map(({ name }, index) => (
          <Key key={name} pen={pens[index] as Pen}>
            {name}
          </Key>
        ))}
      </ul>
    </Card>
  );
}
