import { useMutation } from "@tanstack/react-query";
import { Download, Trash2 } from "lucide-react";
import { useEffect, useRef } from "react";
import { api, unwrap } from "@/api/client";
import { isActive } from "@/api/experiments";
import { formatNumber, plural } from "@/lib/format";
import { useInView } from "@/lib/hooks";
import { SITE_ROOT } from "@/lib/site";
import { IconButton, Spinner } from "@/ui/Button";
import { describeAgent, onRollout, type Rollout, useFollowed } from "./queries";
import "./rollouts.css";

/** Plays while it is on screen, unless the reader has asked for less motion. */
function Video({ url, label }: { url: string; label: string }) {
  const ref = useRef<HTMLVideoElement>(null);
  const inView = useInView(ref);
  useEffect(() => {
    if (!inView) ref.current?.pause();
    // A browser may refuse to start a video by itself. Its controls still work.
    else if (!matchMedia("(prefers-reduced-motion: reduce)").matches) ref.current?.play().catch(() => {});
  }, [inView]);
  return (
    <video
      ref={ref}
      src={url}
      aria-label={label}
      preload={inView ? "auto" : "metadata"}
      controls
      loop
      muted
      playsInline
    />
  );
}

function Screen({ rollout, label }: { rollout: Rollout; label: string }) {
  const { format, status, waiting, error } = rollout;
  const url = rollout.url && SITE_ROOT + rollout.url;
  if (url)
    return format === "gif" ? (
      <img src={url} alt={label} loading="lazy" />
    ) : (
      <Video key={url} url={url} label={label} />
    );
  if (!isActive(rollout)) return <p role="alert">{error ?? `The video was ${status}.`}</p>;
  return (
    <p className="row">
      <Spinner /> {status === "queued" ? (waiting ?? "Waiting for a worker") : "Rendering"}
    </p>
  );
}

function describeReturns({ returns, steps }: Rollout): string {
  if (!returns) return "";
  if (returns.length === 0) return `${plural(steps ?? 0, "step")}, no whole episode`;
  const mean = formatNumber(returns.reduce((sum: number, value) => sum + Number(value), 0) / returns.length);
  return returns.length === 1 ? `Return ${mean}` : `Mean return ${mean} in ${returns.length} episodes`;
}

interface PlayerProps {
  rollout: Rollout;
  /** Instead of the run and the checkpoint. */
  caption?: string;
  deletable?: boolean;
}

/** A rollout, from the queue to playing. */
export function Player({ rollout: given, caption, deletable }: PlayerProps) {
  const rollout = useFollowed(given);
  const remove = useMutation({
    mutationFn: () => unwrap(api.DELETE("/api/v1/rollouts/{rollout_id}", onRollout(rollout.id))),
  });
  const title = `Seed ${rollout.run_seed}, ${describeAgent(rollout)}`;
  const format = rollout.format.toUpperCase();
  return (
    <figure className="player">
      <div className="player-screen">
        <Screen rollout={rollout} label={`${format} of ${title}`} />
      </div>
      <figcaption className="row nowrap">
        <div>
          <span>{caption ?? title}</span> <span className="chip">{format}</span>
          <p className="muted small">
            {[describeReturns(rollout), rollout.note].filter(Boolean).join(". ") || "\u00a0"}
          </p>
        </div>
        {rollout.url && (
          <a
            className="button quiet icon-only"
            href={SITE_ROOT + rollout.url}
            download
            aria-label={`Download the ${format}`}
            title={`Download the ${format}`}
          >
            <Download />
          </a>
        )}
        {deletable && (
          <IconButton
            writes
            label="Delete the video"
            icon={Trash2}
            busy={remove.isPending}
            onClick={() => remove.mutate()}
          />
        )}
      </figcaption>
    </figure>
  );
}
