import { useQuery } from "@tanstack/react-query";
import { Images } from "lucide-react";
import type { Run } from "@/api/experiments";
import { tagsMatching } from "@/charts/sections";
import { NoTagMatches, TagFilter } from "@/charts/TagSections";
import { useAddress } from "@/lib/address";
import { CardSection } from "@/ui/CardSection";
import { Empty, Loaded } from "@/ui/States";
import { MediaCard } from "./MediaCard";
import { type MediaTag, tagsQuery } from "./queries";
import "./media.css";

const SECTIONS = { image: "Images", video: "Videos", histogram: "Histograms", text: "Text" };

function Section({ run, title, tags }: { run: Run; title: string; tags: readonly MediaTag[] }) {
  if (tags.length === 0) return null;
  return (
    <CardSection title={title} count={tags.length}>
      {(limit) => (
        <div className="media-grid" data-kind={tags[0]?.kind}>
          {tags.slice(0, limit).map((media) => (
            <MediaCard key={`${run.id} ${media.tag}`} run={run} media={media} />
          ))}
        </div>
      )}
    </CardSection>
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
      {names.size === 0 && <NoTagMatches filter={filter} />}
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
