import { ChevronRight, ClipboardPaste, Eraser } from "lucide-react";
import { useState } from "react";
import { StartingPoint } from "@/features/models/StartingPoint";
import { splitList } from "@/lib/objects";
import { Button } from "@/ui/Button";
import { Card } from "@/ui/Card";
import { SelectField, TextField } from "@/ui/Field";
import { Notice, Warnings } from "@/ui/Notice";
import { AlgorithmPicker, fittingAlgorithms, MASKING, mayChangeSpaces } from "./AlgorithmPicker";
import { type Draft, keyOf, pathOfSlot, sizeOf, textsOf, withFields, writeValue } from "./draft";
import { EnvironmentPicker, givesMasks } from "./EnvironmentPicker";
import { type FieldInfo, fieldsOf, hyperparamFields } from "./fields";
import type { Origin } from "./naming";
import type { Catalogue } from "./queries";
import { type FormState, SpecFields } from "./SpecFields";
import { Summary } from "./Summary";
import { useSpecForm } from "./useSpecForm";
import { ZooDialog } from "./ZooDialog";

/** The submission's fields that have a place of their own, or that the server fills in; the rest go under "Environment, …". */
const PLACED = [
  "algo",
  "env_id",
  "preset",
  "seeds",
  "n_timesteps",
  "name",
  "project",
  "labels",
  "hyperparams",
  "plugin",
];

function FoldedFields({
  title,
  fields,
  form,
}: {
  title: string;
  fields: readonly FieldInfo[];
  form: FormState;
}) {
  const [opened, setOpened] = useState(false);
  const inUse = fields.some(({ path }) => path in form.draft || form.errorAt(path));
  if (fields.length === 0) return null;
  return (
    <details
      className="disclosure card"
      open={opened || inUse}
      onToggle={(event) => setOpened(event.currentTarget.open)}
    >
      <summary>
        <ChevronRight />
        <h2>{title}</h2>
      </summary>
      <SpecFields fields={fields} form={form} />
    </details>
  );
}

function PresetField({ catalogue, algos, form }: { catalogue: Catalogue; algos: string[]; form: FormState }) {
  const named = catalogue.presets.filter(
    ({ algo, env_id }) => env_id === null && algos.length > 0 && algos.every((name) => name === algo),
  );
  const value = form.draft.preset ?? "tuned";
  const fast = catalogue.presets.filter(({ name, algo }) => name === "fast" && algos.includes(algo));
  const offered = fast.some(({ env_id }) => env_id === form.draft.env_id) ? ["fast"] : [];
  const names = new Set(["tuned", ...offered, "defaults", ...named.map(({ name }) => name), value]);
  const applied = form.preset.preset ?? value;
  const builtIn: Record<string, string> = {
    tuned:
      applied === "defaults"
        ? "Nothing is tuned for this pair, so the defaults apply."
        : form.preset.preset
          ? "Tuned for the environment."
          : "Tuned values where there are any, and else the defaults.",
    fast:
      applied === "fast"
        ? "The least time to a solved task."
        : `This pair has no fast preset, so “${applied}” applies.`,
  };
  return (
    <SelectField
      label="Preset"
      help={named.find(({ name }) => name === value)?.description ?? builtIn[value]}
      error={form.errorAt("preset")}
      value={value}
      options={[...names].map((name) => [name, name])}
      onChange={(name) => form.set("preset", name)}
    />
  );
}

interface SpecFormProps {
  catalogue: Catalogue;
  initial: Draft;
  origin?: Origin;
}

export function SpecForm({ catalogue, initial, origin }: SpecFormProps) {
  const form = useSpecForm(initial, origin);
  const { draft } = form;
  const [pasting, setPasting] = useState(false);
  const [zooWarnings, setZooWarnings] = useState<string[]>([]);
  const [envIds, algos] = [splitList(draft.env_id ?? ""), splitList(draft.algo?.toLowerCase() ?? "")];
  const fits = fittingAlgorithms(
    catalogue.algorithms,
    catalogue.environments.filter(({ id }) => envIds.includes(id) && !mayChangeSpaces(draft)),
  );
  // One that was chosen for another environment, or other arguments, stays in sight beside its refusal.
  const offered = catalogue.algorithms.filter((each) => fits.includes(each) || algos.includes(each.name));
  const fieldsFor = (names: string[]) => hyperparamFields(catalogue.algorithms, names);
  const { learning, network } = fieldsFor(algos);
  const masked = catalogue.environments.some((env) => envIds.includes(env.id) && givesMasks(env));
  if (masked) learning.sort((a, b) => Number(keyOf(b.path) === MASKING) - Number(keyOf(a.path) === MASKING));
  const chosen = catalogue.algorithms.filter(({ name }) => algos.includes(name));
  // One that is filled in stays in sight, beside its refusal or its warning.
  const applies = (path: string) =>
    path in draft || chosen.length === 0 || chosen.some((each) => !each.unused_settings.includes(path));
  const settings = fieldsOf(catalogue.submission).filter(
    ({ path }) => !PLACED.includes(path) && applies(path),
  );

  const allFor = (names: string[]) => Object.values(fieldsFor(names)).flat();
  function chooseAlgorithms(names: string[]) {
    const typed = { draft: { ...draft, algo: names.join(", ") }, aside: form.aside };
    form.setTyped(withFields(typed, allFor(algos), allFor(names)));
  }
  const waiting = Object.entries(form.aside)
    .map(([slot, value]) => [pathOfSlot(slot), value] as const)
    .filter(([path]) => !(path in draft));

  const text = (path: string, label: string, placeholder?: string, help?: string) => (
    <TextField
      label={label}
      help={help}
      error={form.errorAt(path)}
      placeholder={placeholder}
      value={draft[path] ?? (path === "name" ? form.suggestedName : undefined) ?? ""}
      onChange={(value) => form.set(path, value)}
    />
  );
  const paste = (
    <Button variant="quiet" icon={ClipboardPaste} onClick={() => setPasting(true)}>
      From RL Zoo
    </Button>
  );
  return (
    <>
      <form
        className="spec-form"
        onSubmit={(event) => {
          event.preventDefault();
          form.start();
        }}
      >
        <div className="stack">
          {catalogue.environments.length === 0 && (
            <Notice tone="info">The environments appear as soon as a worker has started.</Notice>
          )}
          {form.recalled && (
            <Notice tone="info">
              <div className="row">
                <p>
                  {form.recalled.started ? "This is what you last started." : "The form is as you left it."}
                </p>
                <Button icon={Eraser} onClick={form.startOver}>
                  Start over
                </Button>
              </div>
            </Notice>
          )}
          <Warnings messages={zooWarnings} />
          <StartingPoint
            agent={form.plan.base.trained_agent}
            error={form.errorAt("trained_agent")}
            onChange={(agent) => form.set("trained_agent", writeValue(agent))}
          />
          <Card title="What to train" actions={paste}>
            <EnvironmentPicker
              environments={catalogue.environments}
              missing={catalogue.missing}
              chosen={envIds}
              error={form.errorAt("env_id")}
              onChange={(ids) => form.set("env_id", ids.join(", "))}
            />
            <AlgorithmPicker
              algorithms={offered}
              chosen={algos}
              masked={masked}
              error={form.errorAt("algo")}
              onChange={chooseAlgorithms}
            />
            <div className="fields thirds">
              <PresetField catalogue={catalogue} algos={algos} form={form} />
              {text(
                "n_timesteps",
                "Steps",
                form.preset.n_timesteps ?? "from the preset",
                "Environment steps for each seed.",
              )}
              {text("seeds", "Seeds", "1", "How many, or a list such as [1, 7].")}
              {text(
                "name",
                "Name",
                sizeOf(form.plan) > 1
                  ? "from the grid’s values"
                  : `${algos[0] ?? "algorithm"}-${envIds[0] ?? "environment"}`,
              )}
              {text("project", "Project", "default")}
              {text("labels", "Labels", "baseline, ablation")}
            </div>
          </Card>
          {form.complete && (
            <Card title="Hyperparameters" hint="Several values with commas between them make a grid.">
              {waiting.length > 0 && (
                <Notice tone="info">
                  <p>
                    Set aside until every chosen algorithm has a field of the same meaning:{" "}
                    <code>{waiting.map(([path, value]) => `${keyOf(path)}: ${value}`).join("; ")}</code>
                  </p>
                </Notice>
              )}
              <SpecFields fields={learning} form={form} />
            </Card>
          )}
          <FoldedFields title="Network and optimiser" fields={form.complete ? network : []} form={form} />
          <FoldedFields
            title="Environment, evaluation, checkpoints and compute"
            fields={settings}
            form={form}
          />
        </div>
        <Summary form={form} fields={[...learning, ...network]} />
      </form>
      {pasting && (
        <ZooDialog
          algo={algos[0]}
          envId={envIds[0]}
          onClose={() => setPasting(false)}
          onRead={(submission, warnings) => {
            const { name = "", project = "", labels = "", seeds = "" } = draft;
            form.setTyped({ aside: {}, draft: { name, project, labels, seeds, ...textsOf(submission) } });
            setZooWarnings(warnings);
          }}
        />
      )}
    </>
  );
}
