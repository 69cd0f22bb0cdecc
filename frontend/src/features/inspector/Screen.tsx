import { useQuery } from "@tanstack/react-query";
import { Clapperboard } from "lucide-react";
import { use, useEffect, useEffectEvent, useRef, useState } from "react";
import { Button, Spinner } from "@/ui/Button";
import { Cursor } from "./Lanes";
import { pictureUrl, type Source, videoQuery } from "./queries";
import type { Trace } from "./trace";

interface ScreenProps {
  source: Source;
  trace: Trace;
  /** Steps a second while the timeline plays, and else 0. */
  pace: number;
}

const MOST_DRIFT_SECONDS = 0.2;

/** The frame of the cursor's step. Seeking to each frame would be slow, so it plays along when the cursor does. */
function Frames({ video, trace: { fps, length }, pace }: { video: Blob } & Omit<ScreenProps, "source">) {
  const ref = useRef<HTMLVideoElement>(null);
  const step = Math.min(use(Cursor), length);
  const follow = useEffectEvent(() => {
    const element = ref.current;
    if (!element || element.seeking || element.readyState === 0) return;
    const [time, rate] = [(step + 0.5) / fps, step < length ? pace / fps : 0];
    if (Math.abs(element.currentTime - time) > (rate ? MOST_DRIFT_SECONDS * rate : 0.25 / fps)) {
      element.currentTime = time;
    }
    if (rate) element.playbackRate = rate;
    if (!rate) element.pause();
    else if (element.paused && !element.ended) element.play().catch(() => {}); // a pause may overtake it
  });
  useEffect(() => follow(), [step, pace]);
  useEffect(() => {
    const [element, url] = [ref.current as HTMLVideoElement, URL.createObjectURL(video)];
    element.onseeked = element.onloadeddata = () => follow();
    element.src = url;
    return () => URL.revokeObjectURL(url);
  }, [video]);
  return <video ref={ref} muted playsInline preload="auto" aria-label="The episode at the cursor" />;
}

function Video({ source, trace, pace }: ScreenProps) {
  // A second instance might take the simulator from a training, so that is left to the user.
  const [wanted, setWanted] = useState(!trace.single_instance);
  const { data, error, failureReason } = useQuery({ ...videoQuery(source), enabled: wanted });
  if (error) return <p className="muted small wrap">{error.message}</p>;
  return (
    <div className="player-screen">
      {data && <Frames video={data} trace={trace} pace={pace} />}
      {!data && wanted && (
        <>
          <Spinner />
          <p className="small">{failureReason?.message ?? "Filming the episode"}</p>
        </>
      )}
      {!wanted && (
        <Button icon={Clapperboard} onClick={() => setWanted(true)}>
          Start the simulator for a video
        </Button>
      )}
    </div>
  );
}

/** Asks for one picture at a time, and then for the one that the cursor has come to. */
function Picture({ source, part, length }: { source: Source; part: string; length: number }) {
  const step = Math.min(use(Cursor), length - 1);
  const [asked, setAsked] = useState(step);
  const [shown, setShown] = useState<number>();
  if (shown === asked && step !== asked) setAsked(step);
  const caption = `${part || "Observation"} at step ${shown ?? asked}`;
  return (
    <figure className="observed">
      <img
        src={pictureUrl(source, part, asked)}
        alt={caption}
        onLoad={() => setShown(asked)}
        onError={() => setShown(asked)}
      />
      <figcaption className="muted small number">{caption}</figcaption>
    </figure>
  );
}

export function Screen(props: ScreenProps) {
  const { source, trace } = props;
  return (
    <>
      {trace.renders && <Video {...props} />}
      {trace.observation_parts
        .filter(({ kind }) => kind === "picture")
        .map(({ key }) => (
          <Picture key={key} source={source} part={key} length={trace.length} />
        ))}
    </>
  );
}
