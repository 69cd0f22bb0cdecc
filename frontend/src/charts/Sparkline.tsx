import { useQuery } from "@tanstack/react-query";
import { useRef } from "react";
import { curveQuery } from "@/api/curves";
import { useInView } from "@/lib/hooks";
import { useTheme } from "@/lib/theme";
import { colorOf } from "./palette";

const WIDTH = 96;
const HEIGHT = 26;
const INSET = 2;

function scaled(values: number[], size: number): number[] {
  const [min, max] = [Math.min(...values), Math.max(...values)];
  return values.map((value) => INSET + (max > min ? (value - min) / (max - min) : 0.5) * (size - 2 * INSET));
}

interface SparklineProps {
  experimentId: string;
  tag: string;
}

function Shape({ experimentId, tag }: SparklineProps) {
  const color = colorOf(experimentId, useTheme());
  const { data } = useQuery(curveQuery(experimentId, { tag, max_points: 48 }, 1000));
  const finite = (_: unknown, index: number) => typeof data?.center[index] === "number";
  const ys = scaled(data?.center.filter(finite).map(Number) ?? [], HEIGHT);
  const xs = scaled(data?.step.filter(finite) ?? [], WIDTH);
  const path = xs.map((x, index) => `${x.toFixed(1)} ${(HEIGHT - (ys[index] ?? 0)).toFixed(1)}`).join("L");
  if (!path) return null;
  return (
    <>
      <path d={`M${path}V${HEIGHT}H${xs[0]}z`} fill={color} opacity={0.1} />
      <path
        d={`M${path}h0`}
        fill="none"
        stroke={color}
        strokeWidth={1.5}
        strokeLinecap="round"
        strokeLinejoin="round"
      />
    </>
  );
}

/** The shape of an experiment's mean curve, while it is on screen. Plain SVG, so the list never waits for Plotly. */
export function Sparkline(props: SparklineProps) {
  const ref = useRef<SVGSVGElement>(null);
  const inView = useInView(ref);
  return (
    <svg
      ref={ref}
      width={WIDTH}
      height={HEIGHT}
      display="block"
      role="img"
      aria-label={`Curve of ${props.tag}`}
    >
      {inView && <Shape {...props} />}
    </svg>
  );
}
