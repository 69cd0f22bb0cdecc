import { useState } from "react";
import { useLocation, useNavigationType } from "react-router";
import { forget, recall, remember } from "@/lib/memory";
import { type Draft, sameValue, type Typed } from "./draft";

interface Kept extends Typed {
  started?: boolean;
}

/**
 * What has been typed into the form at this address. The tab keeps it until it is started, and after that
 * only Back or a reload brings it again.
 */
export function useTyped(initial: Draft) {
  const key = `form ${useLocation().search}`;
  const isReturn = useNavigationType() === "POP";
  const fresh: Typed = { draft: initial, aside: {} };
  const [recalled, setRecalled] = useState(() => {
    const kept = recall<Kept>(key);
    const isNews = kept && (kept.unreadYaml || !sameValue([kept.draft, kept.aside], [initial, {}]));
    return isNews && (isReturn || !kept.started) ? kept : undefined;
  });
  const [{ draft, aside, unreadYaml }, setTyped] = useState<Typed>(recalled ?? fresh);
  return {
    draft,
    aside,
    unreadYaml,
    recalled,
    setTyped(changes: Partial<Typed>) {
      const typed = { draft, aside, unreadYaml, ...changes };
      remember(key, typed);
      setTyped(typed);
    },
    noteStart: () => remember(key, { draft, aside, started: true }),
    startOver() {
      forget(key);
      setRecalled(undefined);
      setTyped(fresh);
    },
  };
}
