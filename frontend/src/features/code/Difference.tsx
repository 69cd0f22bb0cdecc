import { MISSING } from "@/lib/format";
import { DataTable } from "@/ui/Data";
import { Listing } from "./Listing";
import { diffLines } from "./lines";
import { type CodeDifference, short } from "./queries";

export function Difference({ difference: { files, data, packages } }: { difference: CodeDifference }) {
  const versions = [
    ...data.map(({ name, before, after }) => ["Data", name, before && short(before), after && short(after)]),
    ...packages.map(({ name, before, after }) => ["Package", name, before, after]),
  ];
  return (
    <>
      {files.length === 0 && <p className="muted">The source files are the same.</p>}
      {files.map(({ path, status, added, removed, diff }) => (
        <div key={path} className="stack tight">
          <p className="wrap">
            <strong className="mono">{path}</strong>{" "}
            <span className="muted small">{`${status}, +${added} −${removed}`}</span>
          </p>
          <Listing label={`Changes to ${path}`} lines={diffLines(diff)} />
        </div>
      ))}
      {versions.length > 0 && (
        <DataTable label="Data and packages that differ" columns={{ Kind: "", Name: "", From: "", To: "" }}>
          {versions.map(([kind, name, before, after]) => (
            <tr key={`${kind} ${name}`}>
              <td>{kind}</td>
              <td className="mono wrap">{name}</td>
              <td className="mono">{before ?? MISSING}</td>
              <td className="mono">{after ?? MISSING}</td>
            </tr>
          ))}
        </DataTable>
      )}
    </>
  );
}
