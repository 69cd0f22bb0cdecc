import type { Schemas } from "@/api/client";
import { toggled } from "@/lib/objects";
import type { Draft } from "./draft";
import type { JsonSchema } from "./fields";

type Algorithm = Schemas["AlgorithmInfo"];

export const MASKING = "action_masking";

/** A script may do anything with them. */
const ignoresMasks = ({ script, hyperparams }: Algorithm) =>
  !script && !(hyperparams as JsonSchema).properties?.[MASKING];

/** The algorithms that can act in all of these environments. */
export function fittingAlgorithms(
  algorithms: readonly Algorithm[],
  environments: readonly Schemas["EnvInfo"][],
) {
  return algorithms.filter(({ action_spaces }) =>
    environments.every(
      ({ action_space }) => !action_space || action_spaces.some((kind) => kind === action_space.kind),
    ),
  );
}

/** Whether the draft has arguments or wrappers, under which the catalogue's spaces may not hold. */
export function mayChangeSpaces(draft: Draft): boolean {
  return ["env_kwargs", "hyperparams.env_wrapper"].some((path) => /\w/.test(draft[path] ?? ""));
}

function about({ description, plugin, own_checks }: Algorithm): string {
  const late = `Its own checks (${own_checks.join(", ")}) run when a run starts.`;
  return [description, plugin && `From the plugin ${plugin}.`, own_checks.length > 0 && late]
    .filter(Boolean)
    .join(" ");
}

interface AlgorithmPickerProps {
  algorithms: readonly Algorithm[];
  chosen: readonly string[];
  /** Whether a chosen environment gives action masks. */
  masked: boolean;
  error?: string;
  onChange: (names: string[]) => void;
}

export function AlgorithmPicker({ algorithms, chosen, masked, error, onChange }: AlgorithmPickerProps) {
  const only = chosen.length === 1 ? algorithms.find(({ name }) => name === chosen[0]) : undefined;
  const unmasked = masked ? algorithms.filter(ignoresMasks).map(({ name }) => name) : [];
  return (
    <fieldset className="field">
      <legend className="field-label">Algorithm</legend>
      <div className="algorithms">
        {algorithms.map(({ name, title, plugin, script }) => (
          <label key={name} className="algorithm">
            <input
              type="checkbox"
              checked={chosen.includes(name)}
              onChange={() => onChange(toggled(chosen, name))}
            />
            <strong>{name.toUpperCase()}</strong>{" "}
            <span className="muted small">{title || `${script ? "A script in" : "From"} ${plugin}`}</span>
            {unmasked.includes(name) && (
              <span className="muted small">
                <em>Ignores the masks</em>
              </span>
            )}
          </label>
        ))}
      </div>
      <p className={error ? "field-error" : "field-help"}>{error ?? (only && about(only))}</p>
    </fieldset>
  );
}
