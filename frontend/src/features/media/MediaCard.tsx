import { useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, Code2 } from "lucide-react";
import { useMemo, useRef, useState } from "react";
import type { Schemas } from "@/api/client";
import type { Run } from "@/api/experiments";
import { formatCount } from "@/lib/format";
import { useInView } from "@/lib/hooks";
import { IconButton } from "@/ui/Button";
import { Loaded } from "@/ui/States";
import { AtStep, OverTime } from "./Distribution";
import { addressOf, type MediaTag, stepsQuery, textQuery } from "./queries";

/** One position of the slider. */
interface Stop {
  step: number;
  ids: [string, ...string[]];
}

const MOST_TOGETHER = 16;
const SMALL_PIXELS = 200;

/** Pictures that were logged together share a stop. */
function stopsOf({ id, step, wall_time }: Schemas["MediaSteps"], together: number): Stop[] {
  const stops: Stop[] = [];
  id.forEach((each, index) => {
    const last = stops.at(-1);
    const isAlike = step[index] === step[index - 1] && wall_time[index] === wall_time[index - 1];
    if (last && isAlike && last.ids.length < together) last.ids.push(each);
    else stops.push({ step: step[index] ?? 0, ids: [each] });
  });
  return stops;
}

function Picture({ address, name }: { address: string; name: string }) {
  const [isSmall, setSmall] = useState(false);
  const [failed, setFailed] = useState<string>();
  if (failed === address) return <p className="muted">This picture could not be loaded.</p>;
  return (
    <a href={address} target="_blank" rel="noreferrer" title="Open at its own size">
      <img
        src={address}
        alt={name}
        data-small={isSmall}
        onLoad={({ currentTarget: image }) =>
          setSmall(Math.max(image.naturalWidth, image.naturalHeight) <= SMALL_PIXELS)
        }
        onError={() => setFailed(address)}
      />
    </a>
  );
}

/** The server makes the HTML, and escapes all that the text has of its own. */
function Text({ runId, id, isPlain }: { runId: string; id: string; isPlain: boolean }) {
  const query = useQuery(textQuery(runId, id));
  return (
    <Loaded query={query} height={60}>
      {({ text, html }) => (
        <div className="media-text" tabIndex={0} aria-busy={query.isPlaceholderData}>
          {isPlain || html === null ? (
            <pre>{text}</pre>
          ) : (
            <div className="markdown" dangerouslySetInnerHTML={{ __html: html }} />
          )}
        </div>
      )}
    </Loaded>
  );
}

interface SliderProps {
  tag: string;
  step: number;
  index: number;
  count: number;
  onChange: (index: number) => void;
}

function StepSlider({ tag, step, index, count, onChange }: SliderProps) {
  const shown = `Step ${formatCount(step)}`;
  return (
    <div className="media-slider row nowrap">
      <span className="number small">{shown}</span>
      {count > 1 && (
        <>
          <input
            type="range"
            aria-label={`Step of ${tag}`}
            aria-valuetext={shown}
            min={0}
            max={count - 1}
            value={index}
            onChange={(event) => onChange(event.target.valueAsNumber)}
          />
          <IconButton label="Earlier" icon={ChevronLeft} onClick={() => onChange(Math.max(index - 1, 0))} />
          <IconButton label="Later" icon={ChevronRight} onClick={() => onChange(index + 1)} />
        </>
      )}
    </div>
  );
}

/** One tag, at its newest step until another is chosen. It loads only while it is on screen. */
export function MediaCard({ run, media }: { run: Run; media: MediaTag }) {
  const { tag, kind } = media;
  const ref = useRef<HTMLElement>(null);
  const query = useQuery({ ...stepsQuery(run.id, media), enabled: useInView(ref) });
  const isPicture = kind === "image" || kind === "video";
  const stops = useMemo(
    () => (query.data ? stopsOf(query.data, isPicture ? MOST_TOGETHER : 1) : []),
    [query.data, isPicture],
  );
  const [chosen, setChosen] = useState(Infinity);
  const [isPlain, setPlain] = useState(false);
  const index = Math.min(chosen, stops.length - 1);
  const stop = stops[index];
  return (
    <section ref={ref} className="media card" data-kind={kind} aria-label={tag}>
      <div className="media-header row nowrap">
        <h3>{tag}</h3>
        <span className="push number muted small">
          {stops.length > 1 && `${formatCount(index + 1)} of ${formatCount(stops.length)}`}
        </span>
        {kind === "text" && (
          <IconButton
            label="Show as plain text"
            icon={Code2}
            aria-pressed={isPlain}
            onClick={() => setPlain(!isPlain)}
          />
        )}
      </div>
      <Loaded query={query} height={240}>
        {({ id: ids }) =>
          stop && (
            <>
              {isPicture && (
                <div className="media-pictures" data-several={stop.ids.length > 1}>
                  {stop.ids.map((id, place) => (
                    <Picture
                      key={place}
                      address={addressOf(run.id, id)}
                      name={`${tag} at step ${stop.step}`}
                    />
                  ))}
                </div>
              )}
              {kind === "histogram" && ids.length > 1 && (
                <OverTime run={run} tag={tag} ids={ids} step={stop.step} />
              )}
              <StepSlider
                tag={tag}
                step={stop.step}
                index={index}
                count={stops.length}
                onChange={(next) => setChosen(next < stops.length - 1 ? next : Infinity)}
              />
              {kind === "histogram" && <AtStep run={run} id={stop.ids[0]} />}
              {kind === "text" && <Text runId={run.id} id={stop.ids[0]} isPlain={isPlain} />}
            </>
          )
        }
      </Loaded>
    </section>
  );
}
