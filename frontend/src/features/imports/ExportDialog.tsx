import { Download } from "lucide-react";
import { useState } from "react";
import { API_ROOT } from "@/api/client";
import { withChanges } from "@/lib/address";
import { Dialog } from "@/ui/Dialog";
import { type Options, Segmented } from "@/ui/Field";

const FORMATS: Options<"csv" | "parquet" | "tensorboard"> = [
  ["csv", "CSV"],
  ["parquet", "Parquet"],
  ["tensorboard", "TensorBoard"],
];

const COLUMNS = {
  writer: "name, tag, value, dw_time_elapsed, global_step, n_simu",
  xy: "tag, name, n_simu, x, y",
};

interface ExportDialogProps {
  /** What is exported, in words. */
  subject: string;
  experiments?: readonly string[];
  runs?: readonly string[];
  onClose: () => void;
}

export function ExportDialog({ subject, experiments = [], runs = [], onClose }: ExportDialogProps) {
  const [format, setFormat] = useState<(typeof FORMATS)[number][0]>("csv");
  const [layout, setLayout] = useState<keyof typeof COLUMNS>("writer");
  const tabular = format !== "tensorboard";
  const query = withChanges("", {
    experiment: experiments,
    run: runs,
    format,
    layout: tabular ? layout : null,
  });
  return (
    <Dialog title={`Export ${subject}`} onClose={onClose}>
      <p className="muted">Every point of every tag, never sampled.</p>
      <div className="row">
        <Segmented label="Format" value={format} options={FORMATS} onChange={setFormat} />
        {tabular && (
          <Segmented
            label="Layout"
            value={layout}
            options={[
              ["writer", "writer layout"],
              ["xy", "xy layout"],
            ]}
            onChange={setLayout}
          />
        )}
      </div>
      <p className="muted">
        {tabular ? (
          <code>{COLUMNS[layout]}</code>
        ) : (
          "A zip of event files, with a folder for each run. They hold its media too."
        )}
      </p>
      <div className="row dialog-actions">
        <a className="button primary" href={`${API_ROOT}/export?${query}`} download>
          <Download />
          Download
        </a>
      </div>
    </Dialog>
  );
}
