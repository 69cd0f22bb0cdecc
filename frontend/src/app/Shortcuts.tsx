import { Fragment } from "react";
import { useNavigate } from "react-router";
import { useMayWrite } from "@/api/session";
import { useHotkeys } from "@/lib/hooks";
import { createStore } from "@/lib/store";
import { Dialog } from "@/ui/Dialog";
import { navigation } from "./features";

export const shortcutsShown = createStore(false);

const KEYS = [
  ...navigation.map(({ label }, index) => [String(index + 1), label]),
  ["n", "New experiment"],
  ["/", "Search experiments, or filter tags"],
  ["j k", "Next and previous experiment in the list"],
  ["x", "Select that experiment"],
  ["← →", "On a chart: read the values, faster with Shift"],
  ["+ -", "On a chart: zoom in at the cursor, and reset"],
  ["Enter", "On the evaluation chart: play that checkpoint"],
  ["← → k", "In the episode inspector: step back, step on, and play"],
  ["?", "This list"],
];

export function Shortcuts() {
  const navigate = useNavigate();
  const mayWrite = useMayWrite();
  useHotkeys((key) => {
    const page = key === "n" && mayWrite ? "/new" : navigation[Number(key) - 1]?.to;
    if (page) void navigate(page);
    if (key === "?") shortcutsShown.set(true);
    return Boolean(page) || key === "?";
  });
  if (!shortcutsShown.useValue()) return null;
  return (
    <Dialog title="Keyboard shortcuts" onClose={() => shortcutsShown.set(false)}>
      <dl className="facts">
        {KEYS.filter(([keys]) => mayWrite || keys !== "n").map(([keys = "", meaning]) => (
          <Fragment key={keys}>
            <dt className="row">
              {keys.split(" ").map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </Fragment>
        ))}
      </dl>
    </Dialog>
  );
}
