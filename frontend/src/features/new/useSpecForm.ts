import { useMutation, useQuery } from "@tanstack/react-query";
import { useMemo, useState } from "react";
import { useNavigate } from "react-router";
import { ApiError } from "@/api/client";
import { useSettled } from "@/lib/hooks";
import { type Draft, firstOf, planOf, unclearIn } from "./draft";
import { messageAt } from "./fields";
import { presetKeyOf, start, validationQuery } from "./queries";

const TYPING_PAUSE_MS = 250;

/** A draft, with the server's view of it: the preset's values, errors and warnings. */
export function useSpecForm(initial: Draft) {
  const navigate = useNavigate();
  const [draft, setDraft] = useState(initial);
  const plan = useMemo(() => planOf(draft), [draft]);
  const first = useMemo(() => firstOf(plan), [plan]);
  const typed = useSettled(first, TYPING_PAUSE_MS);
  const complete = Boolean(first.algo && first.env_id);
  const preset = useQuery({ ...validationQuery(presetKeyOf(first)), enabled: complete });
  const checked = useQuery({ ...validationQuery(typed), enabled: Boolean(typed.algo && typed.env_id) });

  const submit = useMutation({
    mutationFn: start,
    meta: { showsError: true },
    onSuccess: (page) => navigate(page),
  });

  const error = (submit.variables === plan && submit.error) || (complete ? checked.error : null);
  const unclear = useMemo(() => unclearIn(draft), [draft]);
  const refusals =
    error instanceof ApiError && error.fields.length > 0
      ? error.fields
      : error
        ? [{ field: "", message: error.message }]
        : [];
  const problems = unclear.length > 0 ? unclear : refusals;
  const onePreset = ["algo", "env_id", "preset"].every((path) => !(path in plan.grid));
  // Some defaults follow from other fields, such as the checkpoints' interval from the budget.
  const derived = Object.entries(checked.data?.texts ?? {}).filter(
    ([path]) => !(path in draft) && !checked.isPlaceholderData && typed === first,
  );

  return {
    draft,
    plan,
    complete,
    problems,
    submit,
    start: () => unclear.length === 0 && submit.mutate(plan),
    warnings: checked.error ? [] : (checked.data?.warnings ?? []),
    preset: onePreset && complete ? { ...preset.data?.texts, ...Object.fromEntries(derived) } : {},
    setDraft,
    errorAt: (path: string) => messageAt(problems, path),
    set(path: string, text: string | undefined) {
      const { [path]: _, ...others } = draft;
      setDraft(text === undefined ? others : { ...draft, [path]: text });
    },
  };
}

export type SpecFormState = ReturnType<typeof useSpecForm>;
