import { useQuery } from "@tanstack/react-query";
import { ChevronRight, Images, SearchX } from "lucide-react";
import { useState } from "react";
import type { Run } from "@/api/experiments";
import { tagsMatching } from "@/charts/sections";
import { TagFilter } from "@/charts/TagSections";
import { useAddress } from "@/lib/address";
import { Button } from "@/ui/Button";
import { Empty, Loaded } from "@/ui/States";
import { MediaCard } from "./MediaCard";
import { type MediaTag, tagsQuery } from "./queries";
import "./media.css";

const SECTIONS = { image: "Images", video: "Videos", histogram: "Histograms", text: "Text" };
const CARDS_AT_ONCE = 24;

function Section({ run, title, tags }: { run: Run; title: string; tags: readonly MediaTag[] }) {
  const [limit, setLimit] = useState(CARDS_AT_ONCE);
  if (tags.length === 0) return null;
  return (
    <details className="disclosure" open>
      <summary>
        <ChevronRight />
        <h2>{title}</h2>
        <span className="muted small">{tags.length}</span>
      </summary>
      <div className="stack">
        <div className="media-grid" data-kind={tags[0]?.kind}>
          {tags.slice(0, limit).map((media) => (
            <MediaCard key={`${run.id} ${media.tag}`} run={run} media={media} />
          ))}
        </div>
        {tags.length > limit && (
          <Button onClick={() => setLimit(limit + CARDS_AT_ONCE)}>
            Show more of the other {tags.length - limit}
          </Button>
        )}
      </div>
    </details>
  );
}

function Sections({ run, tags }: { run: Run; tags: readonly MediaTag[] }) {
  const [params] = useAddress();
  const filter = params.get("filter") ?? "";
  const names = new Set(
    tagsMatching(
      tags.map(({ tag }) => tag),
      filter,
    ),
  );
  return (
    <>
      <div className="row">
        <TagFilter />
      </div>
      {names.size === 0 && (
        <Empty icon={SearchX} title="No tag matches">
          No tag holds “{filter}”.
        </Empty>
      )}
      {Object.entries(SECTIONS).map(([kind, title]) => (
        <Section
          key={kind}
          run={run}
          title={title}
          tags={tags.filter((each) => each.kind === kind && names.has(each.tag))}
        />
      ))}
    </>
  );
}

/** A run's images, videos, histograms and texts. */
export function Media({ run }: { run: Run }) {
  return (
    <Loaded query={useQuery(tagsQuery(run.id))}>
      {(tags) =>
        tags.length > 0 ? (
          <Sections run={run} tags={tags} />
        ) : (
          <Empty icon={Images} title="No media">
            This run has logged no image, video, histogram or text.
          </Empty>
        )
      }
    </Loaded>
  );
}
