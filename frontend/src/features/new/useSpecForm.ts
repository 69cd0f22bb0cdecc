import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { useNavigate } from "react-router";
import { useSendOnce, useSettled } from "@/lib/hooks";
import { COMMON_LABELS, messageAt, problemsOf } from "@/lib/problems";
import { type Draft, firstOf, type Plan, planOf, sizeOf, unclearIn } from "./draft";
import { nameOfClone, type Origin } from "./naming";
import { dryRunQuery, presetKeyOf, start, validationQuery } from "./queries";
import { useTyped } from "./useTyped";

const TYPING_PAUSE_MS = 250;

const isComplete = ({ algo, env_id }: Plan["base"]) => Boolean(algo && env_id);

/** A draft, with the server's view of it: the preset's values, errors and warnings. */
export function useSpecForm(initial: Draft, origin?: Origin) {
  const navigate = useNavigate();
  const { noteStart, ...typed } = useTyped(initial);
  const { draft } = typed;
  const plan = useMemo(() => planOf(draft), [draft]);
  const first = useMemo(() => firstOf(plan), [plan]);
  const paused = useSettled(first, TYPING_PAUSE_MS);
  const complete = isComplete(first);
  const ofPreset = useQuery({ ...validationQuery(presetKeyOf(first)), enabled: complete });
  const checked = useQuery({ ...validationQuery(paused), enabled: isComplete(paused) });

  const onePreset = ["algo", "env_id", "preset"].every((path) => !(path in plan.grid));
  // Some defaults follow from other fields, such as the checkpoints' interval from the budget.
  const derived = Object.entries(checked.data?.texts ?? {}).filter(
    ([path]) => !(path in draft) && !checked.isPlaceholderData && paused === first,
  );
  const preset: Draft =
    onePreset && complete ? { ...ofPreset.data?.texts, ...Object.fromEntries(derived) } : {};

  // It stays out of the draft, or YAML that is being edited would hand it back as the user's own.
  const suggestedName = origin && nameOfClone(origin, initial, draft, preset);
  const request = useMemo(
    () => (suggestedName ? planOf({ name: suggestedName, ...draft }) : plan),
    [suggestedName, draft, plan],
  );
  const whole = useSettled(request, TYPING_PAUSE_MS);
  const isGrid = complete && sizeOf(plan) > 1 && sizeOf(whole) > 1 && isComplete(firstOf(whole));
  const dryRun = useQuery({ ...dryRunQuery(whole), enabled: isGrid });
  const verdict = isGrid ? dryRun : checked;

  const submit = useSendOnce({
    mutationFn: start,
    onSuccess(page) {
      noteStart();
      void navigate(page);
    },
  });
  const error = (submit.variables === request && submit.error) || (complete ? verdict.error : null);
  const unclear = useMemo(() => unclearIn(draft), [draft]);
  const problems = unclear.length > 0 ? unclear : problemsOf(error);
  const setDraft = (next: Draft) => typed.setTyped({ draft: next });

  return {
    ...typed,
    plan,
    request,
    suggestedName,
    complete,
    problems,
    preset,
    starting: submit.isPending,
    start: () => unclear.length === 0 && submit.send(request),
    warnings: verdict.error || !complete ? [] : (verdict.data?.warnings ?? []),
    /** Where the grid has been run before, what that leaves to train. */
    rerun: isGrid && dryRun.data?.grid_id ? dryRun.data.summary : undefined,
    errorAt: (path: string) => messageAt(problems, path, COMMON_LABELS),
    set(path: string, text: string | undefined) {
      const { [path]: _, ...others } = draft;
      setDraft(text === undefined ? others : { ...draft, [path]: text });
    },
  };
}

export type SpecFormState = ReturnType<typeof useSpecForm>;
