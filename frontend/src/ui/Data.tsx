import { Fragment, type ReactNode, useState } from "react";
import { formatAgo, formatSetting } from "@/lib/format";
import { type Fields, flatten } from "@/lib/objects";
import { createStore } from "@/lib/store";

export function Table({ label, children }: { label: string; children: ReactNode }) {
  return (
    <div className="table-scroll" tabIndex={0}>
      <table className="table" aria-label={label}>
        {children}
      </table>
    </div>
  );
}

interface DataTableProps {
  label: string;
  /** Each column's title, and the classes of its heading. */
  columns: Record<string, string>;
  /** Adds a last column, for buttons. */
  withActions?: boolean;
  /** The rows. */
  children: ReactNode;
}

/** A table whose headings are plain words. */
export function DataTable({ label, columns, withActions, children }: DataTableProps) {
  return (
    <Table label={label}>
      <thead>
        <tr>
          {Object.entries(columns).map(([title, className]) => (
            <th key={title} className={className}>
              {title}
            </th>
          ))}
          {withActions && (
            <th>
              <span className="visually-hidden">Actions</span>
            </th>
          )}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </Table>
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

const clock = createStore(Date.now());
setInterval(() => clock.set(Date.now()), 30_000);

export function Ago({ time }: { time: string }) {
  // Loading the locale's date formats would hold up a first page, so the title waits for the pointer.
  const [title, setTitle] = useState<string>();
  return (
    <time
      className="number"
      dateTime={time}
      title={title}
      onPointerEnter={() => setTitle(new Date(time).toLocaleString())}
    >
      {formatAgo(time, clock.useValue())}
    </time>
  );
}
