/** A number as the API sends it: non-finite ones travel as "NaN", "Infinity" and "-Infinity". */
export type WireNumber = number | string;

export const MISSING = "–";

// All rounding is Intl's, and the server's exports follow it: ties go away from zero.
const significant = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const scientific = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3, notation: "scientific" });
const oneDigit = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 1 });
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const percent = new Intl.NumberFormat("en-US", { style: "percent" });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export function formatNumber(wire: WireNumber | null | undefined): string {
  if (wire == null) return MISSING;
  const value = Number(wire);
  if (Number.isNaN(value)) return "NaN";
  const size = Math.abs(value);
  const sign = value < 0 ? "−" : "";
  if (size === Infinity) return `${sign}∞`;
  if (size !== 0 && (size < 1e-3 || size >= 1e9))
    return sign + Number(scientific.format(size)).toExponential();
  return sign + (size >= 1000 ? whole : significant).format(size);
}

export function formatFixed(value: WireNumber, decimals: number): string {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return Number(value)
    .toLocaleString("en-US", { ...digits, signDisplay: "negative" })
    .replace("-", "−");
}

const magnitude = (value: number) => Math.floor(Math.log10(value));

/** An estimate and the ends of its interval, with the digits that the server's tables give them. */
export function formatEstimate(value: WireNumber, ci: readonly WireNumber[] | null): string[] {
  const numbers = [value, ...(ci ?? [])].map(Number);
  const largest = Math.max(...numbers.map(Math.abs));
  const width = Number(ci?.[1]) - Number(ci?.[0]);
  if (!(largest >= 1e-4 && largest < 1e9 && width > 0)) return numbers.map(formatNumber);
  const least = Math.max(2 - magnitude(largest), 0);
  const decimals = Math.min(Math.max(least, 1 - magnitude(width)), least + 3);
  return numbers.map((each) => {
    const text = formatFixed(each, decimals);
    // An interval that stops short of 0 must not seem to reach it.
    return each && !/[1-9]/.test(text) ? oneDigit.format(each).replace("-", "−") : text;
  });
}

/** Both ends to the precision of the larger. */
export function formatInterval(low: WireNumber | null | undefined, high: WireNumber | null | undefined) {
  if (low == null || high == null) return "";
  const ends = [Number(low), Number(high)];
  const decimals = Math.max(0, 3 - magnitude(Math.max(...ends.map(Math.abs))));
  const cut = (end: number) =>
    end.toLocaleString("en-US", { maximumFractionDigits: decimals, useGrouping: false });
  return ends
    .map((end) => formatNumber(decimals <= 20 && Number.isFinite(end) ? cut(end) : end))
    .join(" to ");
}

export const formatShare = (share: number) => percent.format(share);

export const formatCount = (count: number) => whole.format(count);

export const formatCompact = (count: number) => compact.format(count).replace("K", "k");

/** Rounds down, so that nothing reads 100% before it is done. */
export const formatPercent = (share: number) => `${Math.floor(share * 100 + 1e-9)}%`;

export const plural = (count: number, noun: string) =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

export function formatDuration(seconds: number): string {
  if (seconds < 9.95) return `${Number(seconds.toFixed(1))} s`;
  const total = Math.round(seconds);
  if (total < 60) return `${total} s`;
  if (total < 3600) return `${Math.floor(total / 60)} min ${total % 60} s`;
  const minutes = Math.round(total / 60);
  if (minutes < 1440) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  const hours = Math.round(minutes / 60);
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

export function formatBytes(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

export function formatAgo(time: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 1440) return `${Math.floor(minutes / 60)} h ago`;
  if (minutes < 1440 * 14) return `${Math.floor(minutes / 1440)} d ago`;
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

export const secondsBetween = (start: string, end: string) => (Date.parse(end) - Date.parse(start)) / 1000;

/** A hyperparameter or other setting, exactly and on one line. */
export function formatSetting(value: unknown): string {
  if (value === undefined) return MISSING;
  return typeof value === "string"
    ? value
    : JSON.stringify(value).replace(/("(?:\\.|[^"\\])*")|[,:]/g, (mark, text) => text ?? `${mark} `);
}

/** A verdict of the server's, in which no line can break inside "p = 0.002". */
export const withUnbrokenP = (sentence: string) => sentence.replace(/\bp ([=<]) (?=\d)/g, "p\u00a0$1\u00a0");
