import { useState } from "react";
import { type Fields, isFields } from "@/lib/objects";
import { firstLineOf, readYaml, yamlOf } from "@/lib/yaml";
import { TextAreaField } from "@/ui/Field";

function read(text: string): { body?: Fields; error?: string } {
  try {
    const body = readYaml(text) ?? {};
    return isFields(body) ? { body } : { error: "A spec is a mapping, such as “algo: ppo”." };
  } catch (error) {
    return { error: firstLineOf(error) };
  }
}

interface YamlEditorProps {
  body: Fields;
  /** A text with a mistake, which is shown in place of the body. */
  unread?: string;
  onRead: (body: Fields) => void;
  onUnread: (text: string) => void;
}

/** The request as YAML. Editing it edits the form. */
export function YamlEditor({ body, unread, onRead, onUnread }: YamlEditorProps) {
  const [typed, setTyped] = useState<{ text: string; leftAs?: string } | null>(null);
  const own = yamlOf(body);
  // What was typed stays until the form changes. Were it set anew on leaving, the buttons would move under a click.
  const text = unread ?? (typed && (typed.leftAs ?? own) === own ? typed.text : own);
  const error = unread === undefined ? undefined : read(unread).error;

  function edit(text: string) {
    const { body } = read(text);
    setTyped(body ? { text } : null);
    if (body) onRead(body);
    else onUnread(text);
  }

  return (
    <TextAreaField
      label="YAML"
      help="Edit or paste here, and the form follows."
      error={error}
      // The form still holds what was read last, and must not start that.
      ref={(area) => area?.setCustomValidity(error ?? "")}
      className="yaml mono"
      rows={Math.min(22, Math.max(7, text.split("\n").length + 1))}
      spellCheck={false}
      value={text}
      onChange={edit}
      onBlur={() => typed && setTyped({ text, leftAs: own })}
    />
  );
}
