import { useState } from "react";
import { formatCount } from "@/lib/format";
import { Button } from "@/ui/Button";
import type { Line } from "./lines";
import "./code.css";

const FIRST_LINES = 600;
const TAGS = { same: "span", gap: "span", added: "ins", removed: "del" } as const;

/** Numbers and signs are drawn by CSS, so that what is copied is the code alone. */
export function Listing({ label, lines }: { label: string; lines: readonly Line[] }) {
  const [whole, setWhole] = useState(false);
  return (
    <figure className="listing" aria-label={label}>
      <pre tabIndex={0}>
        <code>
          {lines.slice(0, whole ? undefined : FIRST_LINES).map(({ kind, numbers, text }, index) => {
            const Tag = TAGS[kind];
            const gutter = numbers.map((number) => String(number ?? "").padStart(5)).join("");
            return (
              <Tag key={index} data-kind={kind} data-numbers={gutter}>
                {`${text}\n`}
              </Tag>
            );
          })}
        </code>
      </pre>
      {!whole && lines.length > FIRST_LINES && (
        <Button onClick={() => setWhole(true)}>Show all {formatCount(lines.length)} lines</Button>
      )}
    </figure>
  );
}
