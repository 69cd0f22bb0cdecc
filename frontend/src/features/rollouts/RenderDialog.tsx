import { useState } from "react";
import { CheckpointField } from "@/features/models/CheckpointField";
import { numberIn } from "@/lib/objects";
import { FormDialog } from "@/ui/Dialog";
import { Checkbox, SelectField, TextField } from "@/ui/Field";
import { FORMATS, orderRollout, type Rollout, type RolloutRequest } from "./queries";

const NUMBERS = [
  ["episodes", "Episodes", "1"],
  ["steps", "At most this many steps", "no limit"],
  ["seed", "Seed of the first episode", "0"],
  ["fps", "Frames a second", "the environment’s"],
  ["width", "Width in pixels", "the environment’s"],
] as const;

export function RenderDialog({ runId, onClose }: { runId: string; onClose: () => void }) {
  const [checkpoint, setCheckpoint] = useState("");
  const [format, setFormat] = useState<Rollout["format"]>("mp4");
  const [overlay, setOverlay] = useState(true);
  const [texts, setTexts] = useState<Record<string, string>>({});
  const order = () => {
    const numbers = Object.fromEntries(NUMBERS.map(([name]) => [name, numberIn(texts[name])]));
    return orderRollout(runId, {
      ...numbers,
      format,
      overlay,
      checkpoint: checkpoint || null,
    } as RolloutRequest);
  };
  return (
    <FormDialog title="Render a video" submitLabel="Render" send={order} onClose={onClose}>
      <CheckpointField
        runId={runId}
        value={checkpoint}
        onChange={setCheckpoint}
        extra={[["random", "A random agent"]]}
      />
      <div className="fields">
        <SelectField label="Format" path="format" value={format} options={FORMATS} onChange={setFormat} />
        {NUMBERS.map(([name, label, placeholder]) => (
          <TextField
            key={name}
            label={label}
            placeholder={placeholder}
            inputMode="decimal"
            path={name}
            value={texts[name] ?? ""}
            onChange={(text) => setTexts({ ...texts, [name]: text })}
          />
        ))}
      </div>
      <Checkbox label="Show the step and the return in the picture" checked={overlay} onChange={setOverlay} />
    </FormDialog>
  );
}
