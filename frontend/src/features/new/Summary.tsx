import { Play, Terminal } from "lucide-react";
import { API_ROOT } from "@/api/client";
import { plural } from "@/lib/format";
import { COMMON_LABELS, sentenceOf } from "@/lib/problems";
import { Button } from "@/ui/Button";
import { copyText } from "@/ui/Code";
import { Warnings } from "@/ui/Notice";
import { curlOf, draftOf, keyOf, requestOf, sizeOf } from "./draft";
import type { FieldInfo } from "./fields";
import type { SpecFormState } from "./useSpecForm";
import { YamlEditor } from "./YamlEditor";

export function Summary({ form, fields }: { form: SpecFormState; fields: readonly FieldInfo[] }) {
  const { plan, problems } = form;
  const labels = new Map([...COMMON_LABELS, ...fields.map(({ path }) => [path, keyOf(path)] as const)]);
  const { seeds = 1 } = plan.base;
  const seedCount = Array.isArray(seeds) ? seeds.length : Number(seeds) || 1;
  const size = sizeOf(plan);
  return (
    <aside className="summary card card-body stack" aria-label="Summary">
      <div>
        <p className="stat-value">{form.complete ? plural(size * seedCount, "run") : "Nothing to run yet"}</p>
        <p className="muted">
          {form.complete
            ? `${plural(size, "experiment")} × ${plural(seedCount, "seed")}`
            : "Choose an environment and an algorithm."}
        </p>
      </div>
      <YamlEditor
        body={requestOf(plan).body}
        unread={form.unreadYaml}
        onRead={(body) => form.setTyped({ draft: draftOf(body), unreadYaml: undefined })}
        onUnread={(unreadYaml) => form.setTyped({ unreadYaml })}
      />
      <Warnings tone="bad" messages={problems.map((problem) => sentenceOf(problem, labels))} />
      <Warnings tone="info" messages={form.rerun ? [`This grid has been run before. ${form.rerun}`] : []} />
      <Warnings messages={form.warnings} />
      <div className="row">
        <Button type="submit" variant="primary" icon={Play} busy={form.starting} disabled={!form.complete}>
          {size > 1 ? `Start ${size} experiments` : "Start training"}
        </Button>
        <Button icon={Terminal} onClick={() => copyText(curlOf(form.request, API_ROOT))}>
          Copy as curl
        </Button>
      </div>
    </aside>
  );
}
