import type { UseQueryResult } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { ApiError } from "@/api/client";
import { LinkButton } from "@/ui/Button";
import { Empty, Loaded } from "@/ui/States";

interface FoundProps<T> {
  noun: "evaluation" | "experiment" | "grid" | "run" | "study";
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}

/** Like `Loaded`, for the subject of a page, which may have been deleted meanwhile. */
export function Found<T>({ noun, query, children }: FoundProps<T>) {
  if (!(query.error instanceof ApiError && query.error.status === 404)) {
    return (
      <Loaded query={query} height={480}>
        {children}
      </Loaded>
    );
  }
  const ways =
    noun === "study" ? (
      <LinkButton to="/studies">All studies</LinkButton>
    ) : (
      <>
        <LinkButton to="/">All experiments</LinkButton>
        <LinkButton to="/?trash=1">Look in the trash</LinkButton>
      </>
    );
  return (
    <Empty icon={SearchX} title={`There is no such ${noun}`} actions={ways}>
      It has been deleted, or the link is from another server.
    </Empty>
  );
}
