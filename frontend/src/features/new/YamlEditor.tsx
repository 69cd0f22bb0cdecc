import { useState } from "react";
import { type Fields, isFields } from "@/lib/objects";
import { firstLineOf, readYaml, yamlOf } from "@/lib/yaml";
import { TextAreaField } from "@/ui/Field";

/** The request as YAML. Editing it edits the form. */
export function YamlEditor({ body, onChange }: { body: Fields; onChange: (body: Fields) => void }) {
  const [typed, setTyped] = useState<{ text: string; error?: string; leftAs?: string } | null>(null);
  const own = yamlOf(body);
  // What was typed stays until the form changes. Were it set anew on leaving, the buttons would move under a click.
  const text = typed && (typed.leftAs ?? own) === own ? typed.text : own;

  function edit(text: string) {
    try {
      const value = readYaml(text) ?? {};
      if (!isFields(value)) throw new Error("A spec is a mapping, such as “algo: ppo”.");
      onChange(value);
      setTyped({ text });
    } catch (error) {
      setTyped({ text, error: firstLineOf(error) });
    }
  }

  return (
    <TextAreaField
      label="YAML"
      help="Edit or paste here, and the form follows."
      error={typed?.error}
      // The form still holds what was read last, and must not start that.
      ref={(area) => area?.setCustomValidity(typed?.error ?? "")}
      className="yaml mono"
      rows={Math.min(22, Math.max(7, text.split("\n").length + 1))}
      spellCheck={false}
      value={text}
      onChange={edit}
      onBlur={() => typed && !typed.error && setTyped({ text, leftAs: own })}
    />
  );
}
