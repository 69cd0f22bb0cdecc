import { ChevronRight, Pin, SearchX } from "lucide-react";
import { useState } from "react";
import { useAddress } from "@/lib/address";
import { toggled } from "@/lib/objects";
import { Button, IconButton } from "@/ui/Button";
import { SearchBox } from "@/ui/Field";
import { Empty } from "@/ui/States";
import { CurveChart, type CurveSource } from "./CurveChart";
import { type Section, sectionsOf } from "./sections";

const CHARTS_AT_ONCE = 24;

interface TagSectionsProps {
  tags: readonly string[];
  /** The experiments that each chart draws. */
  sources: readonly Omit<CurveSource, "tag">[];
  plannedSteps?: number | null;
}

function TagSection({
  section,
  sources,
  plannedSteps,
}: Omit<TagSectionsProps, "tags"> & { section: Section }) {
  const [params, update] = useAddress();
  const [limit, setLimit] = useState(CHARTS_AT_ONCE);
  const pinned = params.getAll("pin");
  return (
    <details className="disclosure" open>
      <summary>
        <ChevronRight />
        <h2 className="truncate">{section.name}</h2>
        <span className="muted small">{section.tags.length}</span>
      </summary>
      <div className="stack">
        <div className="chart-grid">
          {section.tags.slice(0, limit).map((tag) => (
            <CurveChart
              key={tag}
              title={tag}
              sources={sources.map((source) => ({ ...source, tag }))}
              plannedSteps={plannedSteps}
              actions={
                <IconButton
                  label={`Pin ${tag}`}
                  icon={Pin}
                  aria-pressed={pinned.includes(tag)}
                  onClick={() => update({ pin: toggled(pinned, tag) })}
                />
              }
            />
          ))}
        </div>
        {section.tags.length > limit && (
          <Button onClick={() => setLimit(limit + CHARTS_AT_ONCE)}>
            Show more of the other {section.tags.length - limit}
          </Button>
        )}
      </div>
    </details>
  );
}

export function TagFilter() {
  const [params, update] = useAddress();
  return (
    <SearchBox
      label="Filter tags"
      value={params.get("filter") ?? ""}
      onChange={(filter) => update({ filter })}
    />
  );
}

/** A chart for every tag that passes the `TagFilter`, in sections. */
export function TagSections({ tags, ...charts }: TagSectionsProps) {
  const [params] = useAddress();
  const filter = params.get("filter") ?? "";
  const sections = sectionsOf(tags, params.getAll("pin"), filter);
  if (filter && sections.length === 0) {
    return (
      <Empty icon={SearchX} title="No tag matches">
        No tag holds “{filter}”.
      </Empty>
    );
  }
  return sections.map((section) => <TagSection key={section.name} section={section} {...charts} />);
}
