import { useMutation, useQueries } from "@tanstack/react-query";
import { ChevronDown, FileDown, Film, ImageDown } from "lucide-react";
import { ApiError } from "@/api/client";
import { downloadBlob } from "@/lib/download";
import { Button } from "@/ui/Button";
import { Menu, MenuItem } from "@/ui/Menu";
import { fetchFile, type Source, UNTIL_MADE, videoQuery } from "./queries";
import { SIDES } from "./Sections";
import type { Trace } from "./trace";

const FORMATS = {
  parquet: { label: "Parquet", icon: FileDown },
  mp4: { label: "MP4", icon: Film },
  gif: { label: "GIF", icon: ImageDown },
};
const MOST_GIF_STEPS = 2000;

interface DownloadProps {
  format: keyof typeof FORMATS;
  /** One for each episode that is shown: false where it cannot be had in this format. */
  sources: readonly (Source | false)[];
}

function Download({ format, sources }: DownloadProps) {
  const { label, icon } = FORMATS[format];
  const request = useMutation({
    mutationFn: (source: Source) => fetchFile(source, format),
    onSuccess: ({ blob, name }) => downloadBlob(blob, name),
    ...UNTIL_MADE,
  });
  const first = sources.find((source) => source !== false);
  if (!first) return null;
  if (sources.length === 1) {
    return (
      <Button icon={icon} busy={request.isPending} onClick={() => request.mutate(first)}>
        {label}
      </Button>
    );
  }
  const trigger = (
    <Button icon={icon} busy={request.isPending}>
      {label}
      <ChevronDown />
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      {sources.map(
        (source, side) =>
          source && (
            <MenuItem key={SIDES[side]} onSelect={() => request.mutate(source)}>
              {label} of {SIDES[side]}
            </MenuItem>
          ),
      )}
    </Menu>
  );
}

/** Saves the episode, or either of two. */
export function Downloads({ traces, sources }: { traces: readonly Trace[]; sources: readonly Source[] }) {
  // The screen asks for the videos. A GIF is the same replay, so it would be refused alike.
  const videos = useQueries({
    queries: sources.map((source) => ({ ...videoQuery(source), enabled: false })),
  });
  const filmed = (mostSteps: number) =>
    sources.map((source, side) => {
      const [{ renders, length }, error] = [traces[side] as Trace, videos[side]?.error];
      return renders && length <= mostSteps && !(error instanceof ApiError && error.status === 409) && source;
    });
  return (
    <>
      <Download format="parquet" sources={sources} />
      <Download format="mp4" sources={filmed(Infinity)} />
      <Download format="gif" sources={filmed(MOST_GIF_STEPS)} />
    </>
  );
}
