import type { ReactNode } from "react";
import { Link } from "react-router";
import type { Experiment } from "@/api/experiments";

/** The way back to a project. `children` lead on from there. */
export function ProjectBreadcrumb({ project, children }: { project: string; children?: ReactNode }) {
  return (
    <nav className="breadcrumb row nowrap muted small" aria-label="Breadcrumb">
      <Link to="/">Experiments</Link>/
      <Link className="truncate" to={`/?${new URLSearchParams({ project })}`}>
        {project}
      </Link>
      {children}
    </nav>
  );
}

/** The way back from an experiment, or with `toExperiment` from one of its runs. */
export function Breadcrumb({ experiment, toExperiment }: { experiment: Experiment; toExperiment?: boolean }) {
  const { id, name, project, grid_id } = experiment;
  return (
    <ProjectBreadcrumb project={project}>
      {grid_id && (
        <>
          /<Link to={`/grids/${grid_id}`}>Its grid</Link>
        </>
      )}
      {toExperiment && (
        <>
          /
          <Link className="truncate" to={`/experiments/${id}`}>
            {name}
          </Link>
        </>
      )}
    </ProjectBreadcrumb>
  );
}
