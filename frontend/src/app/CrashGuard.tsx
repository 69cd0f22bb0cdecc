import { Component, type ReactNode } from "react";
import { Failure } from "@/ui/States";

/** Keeps the navigation usable when a page throws, as when its script has gone after an upgrade. */
export class CrashGuard extends Component<{ children: ReactNode }, { error: Error | null }> {
  state = { error: null };

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    const { error } = this.state;
    return error ? <Failure error={error} onRetry={() => location.reload()} /> : this.props.children;
  }
}
