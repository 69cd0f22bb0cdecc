import { useQuery } from "@tanstack/react-query";
import { ArrowLeft, ChevronLeft, ChevronRight, FileDown, Plus, SearchX, Trash2 } from "lucide-react";
import { useCallback, useEffect, useMemo, useState } from "react";
import { experimentsQuery } from "@/api/experiments";
import { useMayWrite } from "@/api/session";
import { loadPlotly } from "@/charts/Plot";
import { useAddress, withChanges } from "@/lib/address";
import { formatCount } from "@/lib/format";
import { Button, IconButton, LinkButton } from "@/ui/Button";
import { Page } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/States";
import { EmptyTrash } from "./EmptyTrash";
import { ExperimentTable } from "./ExperimentTable";
import { ClearFilters, Filters } from "./Filters";
import { FILTER_KEYS, filtersOf, PAGE_SIZE, saveResults } from "./listView";
import { partSelection } from "./rows";
import { SelectionBar } from "./SelectionBar";
import { Welcome } from "./Welcome";
import "./experiments.css";

const PRELOAD_AFTER_MS = 600;

function Pager({ from, total }: { from: number; total: number }) {
  const [, update] = useAddress();
  const goTo = (offset: number) => update({ from: offset > 0 ? String(offset) : null });
  // As when the last page's experiments have been deleted.
  const pastTheEnd = from > 0 && from >= total;
  useEffect(() => {
    if (pastTheEnd) goTo(Math.floor((total - 1) / PAGE_SIZE) * PAGE_SIZE);
  });
  if (total <= PAGE_SIZE || pastTheEnd) return null;
  return (
    <nav className="row push muted number" aria-label="Pages of the list">
      {formatCount(from + 1)}–{formatCount(Math.min(total, from + PAGE_SIZE))} of {formatCount(total)}
      <IconButton
        variant="plain"
        label="Previous page"
        icon={ChevronLeft}
        disabled={from === 0}
        onClick={() => goTo(from - PAGE_SIZE)}
      />
      <IconButton
        variant="plain"
        label="Next page"
        icon={ChevronRight}
        disabled={from + PAGE_SIZE >= total}
        onClick={() => goTo(from + PAGE_SIZE)}
      />
    </nav>
  );
}

function Nothing({ narrowed, inTrash }: { narrowed: boolean; inTrash: boolean }) {
  if (narrowed) return <Empty icon={SearchX} title="No experiment matches" actions={<ClearFilters />} />;
  if (!inTrash) return <Empty icon={SearchX} title="This project has no experiments" />;
  return (
    <Empty icon={Trash2} title="The trash is empty">
      Deleted experiments wait here, and can be restored until the trash is emptied.
    </Empty>
  );
}

function ExperimentList() {
  const [params] = useAddress();
  const filters = filtersOf(params);
  const { trash, project } = filters;
  const mayWrite = useMayWrite();
  const list = useQuery(experimentsQuery(filters));
  // Nearly every way on from here leads to a chart. The list itself goes first.
  useEffect(() => {
    if (list.isPending) return;
    const timer = setTimeout(loadPlotly, PRELOAD_AFTER_MS);
    return () => clearTimeout(timer);
  }, [list.isPending]);
  const [selected, setSelected] = useState<string[]>([]);
  const select = useCallback(
    (ids: readonly string[], chosen: boolean) =>
      setSelected((before) => [...before.filter((id) => !ids.includes(id)), ...(chosen ? ids : [])]),
    [],
  );
  const columns = useMemo(() => params.getAll("column"), [params]);
  const { items = [], grids = [], total } = list.data ?? {};
  const narrowed = FILTER_KEYS.some((key) => params.has(key));
  const isNew = total === 0 && !narrowed && !trash && !project && !list.isPlaceholderData;

  const actions = trash ? (
    <>
      <LinkButton variant="quiet" icon={ArrowLeft} to="/">
        All experiments
      </LinkButton>
      {Boolean(total) && <EmptyTrash />}
    </>
  ) : (
    <>
      {Boolean(total) && (
        <Button
          variant="quiet"
          icon={FileDown}
          title="A row for each run that matches, with its score, metrics and settings"
          onClick={() => saveResults(params)}
        >
          Results as CSV
        </Button>
      )}
      <LinkButton variant="quiet" icon={Trash2} to="/?trash=1">
        Trash
      </LinkButton>
      <LinkButton
        writes
        variant={isNew ? "plain" : "primary"}
        icon={Plus}
        to={{ pathname: "/new", search: withChanges("", { project: project ?? null }) }}
      >
        New experiment
      </LinkButton>
    </>
  );
  return (
    <Page
      title={trash ? "Trash" : (project ?? "Experiments")}
      beside={total ? <span className="chip number">{formatCount(total)}</span> : null}
      below={trash && mayWrite && Boolean(total) && "Tick experiments to restore them."}
      actions={actions}
    >
      {isNew ? (
        mayWrite ? (
          <Welcome />
        ) : (
          <Empty icon={SearchX} title="There are no experiments yet" />
        )
      ) : (
        <>
          <Filters experiments={items} />
          <Loaded query={list} height={320}>
            {(page) => (
              <>
                <div className="card">
                  {items.length === 0 ? (
                    <Nothing narrowed={narrowed} inTrash={trash} />
                  ) : (
                    <ExperimentTable
                      experiments={items}
                      grids={grids}
                      columns={columns}
                      selected={selected}
                      onSelect={select}
                    />
                  )}
                </div>
                <Pager from={filters.cursor} total={page.total} />
              </>
            )}
          </Loaded>
        </>
      )}
      {selected.length > 0 && (
        <SelectionBar
          {...partSelection(selected, items, grids)}
          inTrash={trash}
          onUntick={(ids) => select(ids, false)}
        />
      )}
    </Page>
  );
}

export function ExperimentsPage() {
  const [params] = useAddress();
  // A selection does not carry over between the trash and the list.
  return <ExperimentList key={String(params.has("trash"))} />;
}
