import { useCombobox } from "downshift";
import { X } from "lucide-react";
import { useMemo, useState } from "react";
import type { Schemas } from "@/api/client";
import { formatCount } from "@/lib/format";
import { toggled } from "@/lib/objects";
import { describeSpace } from "@/lib/spaces";
import { Marked } from "@/ui/Notice";

type Environment = Schemas["EnvInfo"];

const MAX_SHOWN = 60;
const FAMILIES: Record<Environment["family"], string> = {
  classic_control: "Classic control",
  other: "Other",
  box2d: "Box2D",
  toy_text: "Toy text",
  mujoco: "MuJoCo",
  highway: "Highway",
  pybullet: "PyBullet",
  minigrid: "MiniGrid",
  atari: "Atari",
};

export const givesMasks = ({ masks }: Environment) => Boolean(masks) && masks !== "none";

const describe = (env: Environment) =>
  env.action_space ? `${describeSpace(env.observation_space)} → ${describeSpace(env.action_space)}` : "";

function matches(search: string, id: string, family: Environment["family"]): boolean {
  const text = `${id} ${FAMILIES[family]}`.toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

function explainAbsence(search: string, missing: readonly Schemas["MissingFamily"][]): string {
  for (const { family, examples, remedy } of missing) {
    const meant = examples.find((id) => matches(search, id, family));
    if (meant) return `${meant} is not installed. ${remedy}`;
  }
  const families = missing.map(({ family }) => FAMILIES[family]).join(", ");
  const others = families && ` Not installed: ${families}. Search for one of these to see how to add it.`;
  return `No worker has an environment like “${search}”.${others}`;
}

interface EnvironmentPickerProps {
  environments: readonly Environment[];
  missing: readonly Schemas["MissingFamily"][];
  chosen: readonly string[];
  error?: string;
  onChange: (ids: string[]) => void;
}

export function EnvironmentPicker({
  environments,
  missing,
  chosen,
  error,
  onChange,
}: EnvironmentPickerProps) {
  const [search, setSearch] = useState("");
  const items = useMemo(() => {
    const rank = (env: Environment) => Object.keys(FAMILIES).indexOf(env.family);
    return environments
      .filter((env) => matches(search, env.id, env.family))
      .filter((env) => !chosen.includes(env.id))
      .sort((a, b) => rank(a) - rank(b) || a.id.localeCompare(b.id))
      .slice(0, MAX_SHOWN);
  }, [environments, chosen, search]);
  const box = useCombobox({
    items,
    inputValue: search,
    selectedItem: null,
    defaultHighlightedIndex: 0,
    itemToString: () => "",
    // Leaving the field must not add whichever environment happens to be highlighted.
    stateReducer: (_, { type, changes }) =>
      type === useCombobox.stateChangeTypes.InputBlur ? { ...changes, selectedItem: null } : changes,
    onSelectedItemChange: ({ selectedItem }) => {
      if (!selectedItem) return;
      onChange([...chosen, selectedItem.id]);
      setSearch("");
    },
  });
  const only = chosen.length === 1 ? environments.find((env) => env.id === chosen[0]) : undefined;
  const facts = only && [
    FAMILIES[only.family],
    describe(only),
    givesMasks(only) && "gives action masks",
    only.required_kwargs.length > 0 && `needs ${only.required_kwargs.join(", ")} in env_kwargs`,
    only.reward_threshold !== null && `solved at ${only.reward_threshold}`,
  ];
  return (
    <div className="field">
      {/* biome-ignore lint/a11y/noLabelWithoutControl: getLabelProps ties it to the input. */}
      <label className="field-label" {...box.getLabelProps()}>
        Environment
      </label>
      <div className="picker-box input row" data-invalid={Boolean(error)}>
        {chosen.map((id) => (
          <button
            key={id}
            type="button"
            className="picker-chip"
            aria-label={`Remove ${id}`}
            onClick={() => onChange(toggled(chosen, id))}
          >
            {id}
            <X />
          </button>
        ))}
        <input
          {...box.getInputProps({
            placeholder:
              chosen.length > 0
                ? "Add another, for a grid"
                : `Search ${formatCount(environments.length)} environments`,
            onChange: (event) => setSearch(event.currentTarget.value),
            onKeyDown: (event) => {
              if (event.key === "Backspace" && !search) onChange(chosen.slice(0, -1));
              if (event.key === "Enter") event.preventDefault();
            },
          })}
        />
        <ul
          className="picker-list floating"
          hidden={!box.isOpen || items.length === 0}
          {...box.getMenuProps()}
        >
          {box.isOpen &&
            items.map((item, index) => (
              <li
                key={item.id}
                className="menu-item"
                data-highlighted={index === box.highlightedIndex || undefined}
                {...box.getItemProps({ item, index })}
              >
                <span className="truncate">{item.id}</span>
                <span className="chip">{FAMILIES[item.family]}</span>
                <span className="picker-spaces push muted small number">{describe(item)}</span>
              </li>
            ))}
        </ul>
      </div>
      <p className={error ? "field-error" : "field-help"}>
        {search && items.length === 0 ? (
          <Marked text={explainAbsence(search, missing)} />
        ) : (
          error || facts?.filter(Boolean).join(" · ")
        )}
      </p>
    </div>
  );
}
