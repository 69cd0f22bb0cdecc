import { Link } from "react-router";
import { RANKS } from "./ranks";
import "./inspector.css";

/** To the telling episodes of an evaluation, or of a run's closing one. `of` is its path. */
export function RankLinks({ of }: { of: string }) {
  return (
    <span className="rank-links">
      {Object.entries(RANKS).map(([rank, label]) => (
        <Link key={rank} to={`${of}/episodes/${rank}`} aria-label={`${label} episode`}>
          {label}
        </Link>
      ))}
    </span>
  );
}
