/** The part of JSON Schema that the form reads. */
export interface JsonSchema {
  type?: string;
  description?: string;
  enum?: unknown[];
  const?: unknown;
  default?: unknown;
  anyOf?: JsonSchema[];
  properties?: Record<string, JsonSchema>;
  $ref?: string;
  /** A field that a plugin has added to those of its parent. */
  "x-added"?: boolean;
  /** Set where other algorithms mean something else by the field's name. */
  "x-meaning"?: string;
  $defs?: Record<string, JsonSchema>;
}

export interface FieldInfo {
  path: string;
  help?: string;
  /** Tells it from a field of the same path that means something else. */
  meaning?: string;
  /** The texts to choose from, where there are only a few. */
  choices?: string[];
  /** What it holds where a resolved spec does not name it. */
  fallback?: string;
}

/** What people change most comes first, after a plugin's own fields. */
const PROMINENT = [
  "learning_rate",
  "gamma",
  "batch_size",
  "n_envs",
  "n_steps",
  "n_epochs",
  "ent_coef",
  "buffer_size",
  "net_arch",
  "activation_fn",
];

function choicesOf(schema: JsonSchema): string[] | undefined {
  if (schema.type === "boolean") return ["true", "false"];
  if (schema.type === "null") return ["null"];
  const branches = schema.anyOf?.map(choicesOf);
  if (branches?.every(Boolean)) return branches.flatMap((choices) => choices ?? []);
  return (schema.const === undefined ? schema.enum : [schema.const])?.map(String);
}

/** `sharers` says how many algorithms have a field. The fewer do, the more it is what sets this one apart. */
export function fieldsOf(
  schema: JsonSchema | undefined,
  prefix = "",
  sharers: (name: string) => number = () => 0,
): FieldInfo[] {
  const rank = ([name, property]: [string, JsonSchema]) =>
    property["x-added"]
      ? -1
      : PROMINENT.includes(name)
        ? PROMINENT.indexOf(name)
        : PROMINENT.length + sharers(name);
  return Object.entries(schema?.properties ?? {})
    .sort((a, b) => rank(a) - rank(b))
    .map(([name, property]) => ({
      path: prefix + name,
      help: property.description,
      meaning: property["x-meaning"],
      choices: choicesOf(property),
      fallback: "default" in property ? JSON.stringify(property.default) : undefined,
    }));
}

interface Algorithm {
  name: string;
  hyperparams: JsonSchema;
}

/** One name may mean different things: `n_steps` is PPO's rollout, and the reach of DQN's returns. */
function helpFor(names: string[], fields: FieldInfo[]): string | undefined {
  const meaningOf = ({ help = "" }: FieldInfo) => help.replace(/`.*?`/g, "");
  const meanings = [...new Set(fields.map(meaningOf))];
  if (meanings.length === 1) return fields[0]?.help;
  const told = meanings.map((meaning) => {
    const alike = fields.map((field) => meaningOf(field) === meaning);
    const who = names.filter((_, index) => alike[index]).join(", ");
    return `${who.toUpperCase()}: ${fields[alike.indexOf(true)]?.help ?? ""}`;
  });
  return told.join(" ");
}

function shared(names: string[], lists: FieldInfo[][]): FieldInfo[] {
  return (lists[0] ?? []).flatMap((first) => {
    const fields = lists.flatMap((list) => list.find(({ path }) => path === first.path) ?? []);
    if (fields.length < lists.length) return [];
    const choices = first.choices?.filter((text) =>
      fields.every((field) => field.choices?.includes(text) ?? true),
    );
    const meaning = [...new Set(fields.map((field) => field.meaning ?? ""))].sort().join("|");
    return { ...first, help: helpFor(names, fields), choices, meaning };
  });
}

const networkOf = (schema: JsonSchema) =>
  schema.$defs?.[schema.properties?.policy_kwargs?.$ref?.split("/").at(-1) ?? ""];

/** The fields that the algorithms of these names all have, from the schemas of their hyperparameters. */
export function hyperparamFields(all: readonly Algorithm[], names: readonly string[]) {
  const chosen = all.filter(({ name }) => names.includes(name));
  function group(prefix: string, part: (schema: JsonSchema) => JsonSchema | undefined) {
    const sharers = (name: string) =>
      all.filter(({ hyperparams }) => part(hyperparams)?.properties?.[name]).length;
    const lists = chosen.map(({ hyperparams }) => fieldsOf(part(hyperparams), prefix, sharers));
    return shared(
      chosen.map(({ name }) => name),
      lists,
    );
  }
  const hasNetwork = chosen.some(({ hyperparams }) => networkOf(hyperparams));
  return {
    learning: group("hyperparams.", (schema) => schema).filter(
      ({ path }) => path !== "hyperparams.policy_kwargs" || !hasNetwork,
    ),
    network: group("hyperparams.policy_kwargs.", networkOf),
  };
}
