import { ChevronDown, type LucideIcon } from "lucide-react";
import { Fragment, useState } from "react";
import { toggled } from "@/lib/objects";
import { Button } from "@/ui/Button";
import { Checkbox } from "@/ui/Field";
import { Popover } from "@/ui/Menu";

const SEARCH_FROM = 10;
const MAX_SHOWN = 200;

interface ChoicePopoverProps {
  label: string;
  icon?: LucideIcon;
  /** Called only while the list is open. */
  getGroups: () => { title?: string; choices: readonly string[] }[];
  chosen: readonly string[];
  onChange: (chosen: string[]) => void;
}

function Choices({ label, getGroups, chosen, onChange }: ChoicePopoverProps) {
  const groups = getGroups();
  const [search, setSearch] = useState("");
  const all = groups.flatMap((group) => group.choices);
  // What the address names stays removable, even when no experiment has it any more.
  const shown = [{ title: undefined, choices: chosen.filter((choice) => !all.includes(choice)) }, ...groups]
    .map(({ title, choices }) => ({
      title,
      choices: choices
        .filter((choice) => choice.toLowerCase().includes(search.toLowerCase()))
        .slice(0, MAX_SHOWN),
    }))
    .filter(({ choices }) => choices.length > 0);
  return (
    <>
      {all.length >= SEARCH_FROM && (
        <input
          className="input choice-search"
          aria-label={`Search ${label}`}
          placeholder="Search"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
      )}
      {shown.map(({ title, choices }) => (
        <Fragment key={choices[0]}>
          {title && <p className="choice-note muted small">{title}</p>}
          {choices.map((choice) => (
            <Checkbox
              key={choice}
              className="menu-item"
              label={choice}
              checked={chosen.includes(choice)}
              onChange={() => onChange(toggled(chosen, choice))}
            />
          ))}
        </Fragment>
      ))}
      {shown.length === 0 && <p className="choice-note muted">Nothing to choose from</p>}
    </>
  );
}

/** A button that opens a list of checkboxes. */
export function ChoicePopover(props: ChoicePopoverProps) {
  const { label, icon, chosen } = props;
  const trigger = (
    <Button icon={icon} className={chosen.length > 0 ? "marked" : ""}>
      {label}
      {chosen.length > 0 && <span className="number">· {chosen.length}</span>}
      <ChevronDown />
    </Button>
  );
  return (
    <Popover label={label} trigger={trigger}>
      <Choices {...props} />
    </Popover>
  );
}
