import { useQuery } from "@tanstack/react-query";
import { Stethoscope } from "lucide-react";
import { useState } from "react";
import { api, type Schemas, unwrap } from "@/api/client";
import { useMayWrite } from "@/api/session";
import { isFields } from "@/lib/objects";
import { readYaml } from "@/lib/yaml";
import { Button } from "@/ui/Button";
import { Ago } from "@/ui/Data";
import { Notice } from "@/ui/Notice";
import { Skeleton } from "@/ui/States";
import { Findings, Verdict } from "./Findings";

/** Takes `doors: 3, size: 5` with or without braces. */
function readArguments(text: string) {
  const read = readYaml(text.trim().startsWith("{") ? text : `{${text}}`);
  if (!isFields(read)) throw new Error("Write the arguments as name: value, with commas between.");
  return read;
}

let lastInLine: Promise<unknown> = Promise.resolve();

/** A worker makes one check at a time, and the browser has few connections to spare for waiting. */
function inTurn<T>(ask: () => Promise<T>): Promise<T> {
  const asked = lastInLine.then(ask);
  lastInLine = asked.catch(() => {});
  return asked;
}

interface Props {
  environment: Schemas["PluginEnvironment"];
  /** Of its plugin. A save checks it again, with the arguments that were last tried. */
  digest: string;
  /** Whether it is checked without a click, where it can be. */
  atOnce: boolean;
}

export function EnvironmentCheck({ environment, digest, atOnce }: Props) {
  const { id, required_kwargs, single_instance } = environment;
  const mayWrite = useMayWrite();
  const [text, setText] = useState("");
  const [asked, setAsked] = useState<{ text: string; digest: string; time: number }>();
  const check = useQuery({
    queryKey: ["environment-check", id, digest, asked],
    queryFn: ({ signal }) =>
      inTurn(async () => {
        const path = "/api/v1/environments/check";
        if (!asked) return unwrap(api.GET(path, { params: { query: { env_id: id } }, signal }));
        return unwrap(
          api.POST(path, { body: { env_id: id, env_kwargs: readArguments(asked.text) }, signal }),
        );
      }),
    // It may be a real machine, which only a click sets in motion.
    enabled: single_instance
      ? asked?.digest === digest
      : Boolean(asked) || (atOnce && required_kwargs.length === 0),
    meta: { settled: true },
    staleTime: Infinity,
    gcTime: 0,
  });
  const why = [
    required_kwargs.length > 0 && `It needs the arguments ${required_kwargs.join(", ")}.`,
    single_instance && "It allows one instance, so it is checked only when you ask.",
  ];
  return (
    <section className="plugin-environment stack" aria-label={id}>
      <div className="row">
        <h3>{id}</h3>
        {check.data && (
          <>
            <Verdict report={check.data.report} />
            <span className="muted small">
              Checked <Ago time={check.data.checked_at} />
            </span>
          </>
        )}
        {mayWrite && (
          <form
            className="plugin-arguments row nowrap push"
            onSubmit={(event) => {
              event.preventDefault();
              setAsked({ text, digest, time: Date.now() });
            }}
          >
            <input
              className="input mono"
              aria-label={`Arguments of ${id}`}
              placeholder={required_kwargs.map((name) => `${name}: …`).join(", ") || "argument: value"}
              spellCheck={false}
              value={text}
              onChange={(event) => setText(event.target.value)}
            />
            <Button type="submit" icon={Stethoscope} busy={check.isFetching}>
              Check
            </Button>
          </form>
        )}
      </div>
      {check.data ? (
        <Findings report={check.data.report} />
      ) : check.error ? (
        <Notice tone="bad">{check.error.message}</Notice>
      ) : check.isFetching ? (
        <Skeleton height={120} />
      ) : (
        <p className="muted">{why.filter(Boolean).join(" ") || "It has not been checked."}</p>
      )}
    </section>
  );
}
