import { Play, Terminal } from "lucide-react";
import { API_ROOT } from "@/api/client";
import { plural } from "@/lib/format";
import { Button } from "@/ui/Button";
import { copyText } from "@/ui/Code";
import { Notice, Warnings } from "@/ui/Notice";
import { curlOf, draftOf, requestOf, sizeOf } from "./draft";
import type { SpecFormState } from "./useSpecForm";
import { YamlEditor } from "./YamlEditor";

export function Summary({ form }: { form: SpecFormState }) {
  const { plan, problems } = form;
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
      <YamlEditor body={requestOf(plan).body} onChange={(body) => form.setDraft(draftOf(body))} />
      {problems.length > 0 && (
        <Notice tone="bad">
          {problems.map(({ field, message }) => (
            <p key={field + message}>
              {field && <code>{field}: </code>}
              {message}
            </p>
          ))}
        </Notice>
      )}
      <Warnings messages={form.warnings} />
      <div className="row">
        <Button
          type="submit"
          variant="primary"
          icon={Play}
          busy={form.submit.isPending}
          disabled={!form.complete}
        >
          {size > 1 ? `Start ${size} experiments` : "Start training"}
        </Button>
        <Button icon={Terminal} onClick={() => copyText(curlOf(plan, API_ROOT))}>
          Copy as curl
        </Button>
      </div>
    </aside>
  );
}
