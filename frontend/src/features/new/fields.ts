/** The part of JSON Schema that the form reads. */
export interface JsonSchema {
  type?: string;
  description?: string;
  enum?: unknown[];
  const?: unknown;
  anyOf?: JsonSchema[];
  properties?: Record<string, JsonSchema>;
  $ref?: string;
  /** A field that a plugin has added to those of its parent. */
  "x-added"?: boolean;
  $defs?: Record<string, JsonSchema>;
}

export interface FieldInfo {
  path: string;
  help?: string;
  /** The texts to choose from, where there are only a few. */
  choices?: string[];
}

/** What people change most comes first, after a plugin's own fields; the rest keeps the schema's order. */
const PROMINENT = [
  "learning_rate",
  "gamma",
  "batch_size",
  "n_envs",
  "n_steps",
  "n_epochs",
  "ent_coef",
  "buffer_size",
];

function choicesOf(schema: JsonSchema): string[] | undefined {
  if (schema.type === "boolean") return ["true", "false"];
  if (schema.type === "null") return ["null"];
  const branches = schema.anyOf?.map(choicesOf);
  if (branches?.every(Boolean)) return branches.flatMap((choices) => choices ?? []);
  return (schema.const === undefined ? schema.enum : [schema.const])?.map(String);
}

export function fieldsOf(schema: JsonSchema | undefined, prefix = ""): FieldInfo[] {
  const rank = ([name, property]: [string, JsonSchema]) =>
    property["x-added"] ? -1 : PROMINENT.includes(name) ? PROMINENT.indexOf(name) : PROMINENT.length;
  return Object.entries(schema?.properties ?? {})
    .sort((a, b) => rank(a) - rank(b))
    .map(([name, property]) => ({
      path: prefix + name,
      help: property.description,
      choices: choicesOf(property),
    }));
}

function shared(lists: FieldInfo[][]): FieldInfo[] {
  return (lists[0] ?? []).filter(({ path }) =>
    lists.every((list) => list.some((field) => field.path === path)),
  );
}

/** The fields that all of these algorithms have, from the schemas of their hyperparameters. */
export function hyperparamFields(schemas: JsonSchema[]): { learning: FieldInfo[]; network: FieldInfo[] } {
  const network = (schema: JsonSchema) =>
    schema.$defs?.[schema.properties?.policy_kwargs?.$ref?.split("/").at(-1) ?? ""];
  return {
    learning: shared(schemas.map((schema) => fieldsOf(schema, "hyperparams."))).filter(
      ({ path }) => path !== "hyperparams.policy_kwargs" || !schemas.some(network),
    ),
    network: shared(schemas.map((schema) => fieldsOf(network(schema), "hyperparams.policy_kwargs."))),
  };
}
