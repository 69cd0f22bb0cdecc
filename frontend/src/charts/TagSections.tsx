import { Pin, SearchX } from "lucide-react";
import { useAddress } from "@/lib/address";
import { toggled } from "@/lib/objects";
import { IconButton } from "@/ui/Button";
import { CardSection } from "@/ui/CardSection";
import { SearchBox } from "@/ui/Field";
import { Empty } from "@/ui/States";
import { CurveChart, type CurveSource } from "./CurveChart";
import { type Section, sectionsOf } from "./sections";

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
  const pinned = params.getAll("pin");
  return (
    <CardSection title={section.name} count={section.tags.length}>
      {(limit) => (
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
      )}
    </CardSection>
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

export function NoTagMatches({ filter }: { filter: string }) {
  return (
    <Empty icon={SearchX} title="No tag matches">
      No tag holds “{filter}”.
    </Empty>
  );
}

/** A chart for every tag that passes the `TagFilter`, in sections. */
export function TagSections({ tags, ...charts }: TagSectionsProps) {
  const [params] = useAddress();
  const filter = params.get("filter") ?? "";
  const sections = sectionsOf(tags, params.getAll("pin"), filter);
  if (filter && sections.length === 0) return <NoTagMatches filter={filter} />;
  return sections.map((section) => <TagSection key={section.name} section={section} {...charts} />);
}
