import { RotateCcw } from "lucide-react";
import { SelectField, TextField } from "@/ui/Field";
import { Marked } from "@/ui/Notice";
import { type Draft, keyOf, readValues, sameValue } from "./draft";
import type { FieldInfo } from "./fields";

export interface FormState {
  draft: Draft;
  /** What each field holds if it is left alone. Empty where the plan has several presets. */
  preset: Draft;
  errorAt: (path: string) => string | undefined;
  set: (path: string, text: string | undefined) => void;
}

/** A longer value, such as a mapping of options, gets a row to itself. */
const LONGEST_IN_A_COLUMN = 32;

function SpecField({
  field: { path, help, choices, fallback },
  form,
}: {
  field: FieldInfo;
  form: FormState;
}) {
  const [own, preset] = [form.draft[path], form.preset[path] ?? (form.preset.algo && fallback)];
  const values = readValues(own ?? "", path);
  const changed = values.length > 0 && !sameValue(values, readValues(preset ?? "", path));
  const label = keyOf(path);
  const props = {
    label,
    help: help && <Marked text={help} />,
    error: form.errorAt(path),
    value: own ?? preset ?? "",
    onChange: (text: string) => form.set(path, text),
    mark: changed && (
      <span className="change-mark">
        {values.length > 1 ? `${values.length} values` : "changed"}
        <button
          type="button"
          aria-label={`Reset ${label}`}
          title={preset ? `Back to ${preset}` : "Back to the preset"}
          onClick={() => form.set(path, undefined)}
        >
          <RotateCcw />
        </button>
      </span>
    ),
  };
  if (!choices) {
    const leave = () => own !== undefined && !changed && form.set(path, undefined);
    return (
      <TextField
        {...props}
        className={(preset ?? "").length > LONGEST_IN_A_COLUMN ? "mono long" : "mono"}
        placeholder={preset ?? "from the preset"}
        onBlur={leave}
      />
    );
  }
  const texts = new Set([
    ...choices,
    choices.filter((text) => text !== "auto").join(", ") || "auto",
    props.value,
  ]);
  return <SelectField {...props} options={[...texts].map((text) => [text, text || "from the preset"])} />;
}

export function SpecFields({ fields, form }: { fields: readonly FieldInfo[]; form: FormState }) {
  return (
    <div className="spec-fields fields">
      {fields.map((field) => (
        <SpecField key={field.path} field={field} form={form} />
      ))}
    </div>
  );
}
