import { useQuery } from "@tanstack/react-query";
import { ListPlus, X } from "lucide-react";
import { useState } from "react";
import { experimentQuery, experimentsQuery } from "@/api/experiments";
import { useSettled } from "@/lib/hooks";
import { toggled } from "@/lib/objects";
import { Button, IconButton } from "@/ui/Button";
import { Swatch } from "@/ui/Data";
import { Popover } from "@/ui/Menu";
import { Loaded } from "@/ui/States";
import type { Side } from "./sides";

const CHOICES = 30;

interface Choosing {
  chosen: string[];
  onChange: (chosen: string[]) => void;
}

export function ExperimentChoices({ chosen, onChange }: Choosing) {
  const [search, setSearch] = useState("");
  const query = useQuery(experimentsQuery({ q: useSettled(search, 150), limit: CHOICES }));
  return (
    <div className="compare-choices">
      <input
        type="search"
        className="input"
        aria-label="Search experiments"
        placeholder="Search experiments"
        maxLength={200}
        value={search}
        onChange={(event) => setSearch(event.target.value)}
      />
      <Loaded query={query} height={90}>
        {({ items, total }) => (
          <>
            {items.map(({ id, name, env_id, project }) => (
              <label key={id} className="menu-item">
                <input
                  type="checkbox"
                  checked={chosen.includes(id)}
                  onChange={() => onChange(toggled(chosen, id))}
                />
                <span className="truncate">{name}</span>
                <span className="push muted small truncate">{env_id ?? project}</span>
              </label>
            ))}
            {total === 0 && (
              <p className="muted">{search ? "No experiment matches." : "No experiments yet."}</p>
            )}
            {total > items.length && (
              <p className="muted small">Search to find the other {total - items.length}.</p>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}

export function ChooseButton(choosing: Choosing) {
  return (
    <Popover label="Choose experiments" trigger={<Button icon={ListPlus}>Experiments</Button>}>
      <ExperimentChoices {...choosing} />
    </Popover>
  );
}

function Chip({ id, side, onRemove }: { id: string; side: Side | undefined; onRemove: () => void }) {
  // Without a comparison the names must still show, so that the one at fault can be removed.
  const { data, error } = useQuery({ ...experimentQuery(id), enabled: !side });
  const name = side?.name ?? (error ? `${id} (not found)` : (data?.name ?? "…"));
  return (
    <li className="compare-chip row nowrap">
      {side && <Swatch color={side.pen.color} />}
      <span className="truncate" title={name}>
        {name}
      </span>
      <IconButton label={`Remove ${name}`} icon={X} onClick={onRemove} />
    </li>
  );
}

export function ChosenChips({ chosen, onChange, sides }: Choosing & { sides: ReadonlyMap<string, Side> }) {
  return (
    <ul className="row" aria-label="Compared experiments">
      {chosen.map((id) => (
        <Chip key={id} id={id} side={sides.get(id)} onRemove={() => onChange(toggled(chosen, id))} />
      ))}
    </ul>
  );
}
