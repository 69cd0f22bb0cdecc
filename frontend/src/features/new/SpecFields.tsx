import { RotateCcw } from "lucide-react";
import type { ReactNode } from "react";
import { SelectField, TextField } from "@/ui/Field";
import { type Draft, keyOf, readValues, sameValue } from "./draft";
import type { FieldInfo } from "./fields";

export interface FormState {
  draft: Draft;
  /** What each field holds if it is left alone. Empty where the plan has several presets. */
  preset: Draft;
  errorAt: (path: string) => string | undefined;
  set: (path: string, text: string | undefined) => void;
}

/** The schema's descriptions mark code with backticks. */
function Help({ text }: { text: string }): ReactNode {
  return text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

function SpecField({ field: { path, help, choices }, form }: { field: FieldInfo; form: FormState }) {
  const [own, preset] = [form.draft[path], form.preset[path]];
  const values = readValues(own ?? "", path);
  const changed = values.length > 0 && !sameValue(values, readValues(preset ?? "", path));
  const label = keyOf(path);
  const props = {
    label,
    help: help && <Help text={help} />,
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
    return <TextField {...props} className="mono" placeholder={preset ?? "from the preset"} onBlur={leave} />;
  }
  const texts = new Set([...choices, choices.join(", "), props.value]);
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
