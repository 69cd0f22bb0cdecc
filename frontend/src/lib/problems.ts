/** What is wrong with a request, in the words of the page. */

export interface Problem {
  field: string;
  message: string;
}

/** What a form calls each field of its request, by the field's dotted path. */
export type Labels = ReadonlyMap<string, string>;

/** These read the same on every page. */
export const COMMON_LABELS: Labels = new Map([
  ["algo", "Algorithm"],
  ["env_id", "Environment"],
  ["n_timesteps", "Steps"],
  ["seeds", "Seeds"],
  ["preset", "Preset"],
  ["name", "Name"],
  ["project", "Project"],
  ["labels", "Labels"],
]);

const isWithin = (field: string, path: string) => field === path || field.startsWith(`${path}.`);

/** The path of the labelled field that a problem is in. */
export const placeOf = ({ field }: Problem, labels: Labels) =>
  [...labels.keys()].filter((path) => isWithin(field, path)).sort((a, b) => b.length - a.length)[0];

/** A name in quotes, or before a colon, is to be typed as it stands. */
const MENTION = /(?<![\w.'"“`/-])[a-z]+(_[a-z]+)+(?![\w'"”`:(=]|\.\w)/g;

function withLabels(message: string, labels: Labels): string {
  return message.replace(MENTION, (name) => {
    const label = [...labels].find(([path]) => `.${path}`.endsWith(`.${name}`))?.[1];
    return label && label !== name ? `“${label}”` : name;
  });
}

/** The message to show beside the input for `path`. It names the key at fault where that lies further in. */
export function messageAt(problems: readonly Problem[], path: string, labels: Labels): string | undefined {
  const problem = problems.find(({ field }) => isWithin(field, path));
  if (!problem) return undefined;
  const [key, message] = [problem.field.slice(path.length + 1), withLabels(problem.message, labels)];
  return /[a-z]/i.test(key) ? `${key}: ${message}` : message;
}

/** The message after its field's label, to be read away from the field. */
export function sentenceOf(problem: Problem, labels: Labels): string {
  const path = placeOf(problem, labels);
  if (path) return `${labels.get(path)}: ${messageAt([problem], path, labels)}`;
  const message = withLabels(problem.message, labels);
  return problem.field && problem.field !== "body" ? `${problem.field}: ${message}` : message;
}

const MOST_TOLD = 3;

/** A request that is not carried out. `otherwise` is the message where no problems are given. */
export class Refused extends Error {
  constructor(
    readonly problems: Problem[],
    otherwise = "",
  ) {
    const told = problems.slice(0, MOST_TOLD).map((problem) => sentenceOf(problem, COMMON_LABELS));
    super(told.join(" ") || otherwise);
  }
}

/** Any failure as problems. One that is of no field has an empty path. */
export function problemsOf(error: Error | null): Problem[] {
  if (error instanceof Refused && error.problems.length > 0) return error.problems;
  return error ? [{ field: "", message: error.message }] : [];
}
