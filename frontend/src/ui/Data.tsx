import { Fragment, type ReactNode, useEffect, useState } from "react";
import { formatAgo, formatSetting } from "@/lib/format";
import { type Fields, flatten } from "@/lib/objects";

export function Table({ label, children }: { label: string; children: ReactNode }) {
  return (
    <div className="table-scroll" tabIndex={0}>
      <table className="table" aria-label={label}>
        {children}
      </table>
    </div>
  );
}

export function Stats({ children }: { children: ReactNode }) {
  return <dl className="stats card">{children}</dl>;
}

export function Stat({ label, value, detail }: { label: string; value: ReactNode; detail?: ReactNode }) {
  return (
    <div>
      <dt>{label}</dt>
      <dd className="stat-value number truncate">{value}</dd>
      {detail && <dd className="stat-detail">{detail}</dd>}
    </div>
  );
}

/** Settings as a two-column list, nested ones under dotted names. */
export function Facts({ fields }: { fields: Fields }) {
  return (
    <dl className="facts mono">
      {Object.entries(flatten(fields)).map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{formatSetting(value)}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function Chips({ items }: { items: readonly string[] }) {
  return items.map((item) => (
    <span key={item} className="chip" title={item}>
      <span className="truncate">{item}</span>
    </span>
  ));
}

export function Swatch({ color }: { color: string }) {
  return <span className="swatch" style={{ background: color }} />;
}

export function Ago({ time }: { time: string }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 30_000);
    return () => clearInterval(timer);
  }, []);
  return (
    <time className="number" dateTime={time} title={new Date(time).toLocaleString()}>
      {formatAgo(time, now)}
    </time>
  );
}
