import { Document, isMap, isScalar, parseDocument, visit, type YAMLMap, type YAMLSeq } from "yaml";
import { checkCount, isCount, isPadded, numbersMeant, unclear } from "./numerals";
import { Refused } from "./problems";

/** JSON would turn a non-finite number into null, so it stays text, for the server to refuse. */
const keepNonFinite = (_: unknown, value: unknown) =>
  typeof value === "number" && !Number.isFinite(value) ? String(value) : value;

/** Between brackets, its values and its keys that have none, with those joined that only a comma parts. */
function wordsOf(collection: YAMLMap | YAMLSeq, text: string): string[] {
  const nodes = isMap(collection)
    ? collection.items.map(({ key, value }) => value ?? key)
    : (collection.items as unknown[]);
  const words: string[] = [];
  let end = -2;
  for (const node of nodes) {
    const [start = 0, stop = 0] = (isScalar(node) && node.range) || [];
    const word = text.slice(start, stop);
    const isNumeral = /^(lin_)?[-+]?\d[\d.e+-]*$/i.test(word);
    words.push(isNumeral && start === end + 1 ? `${words.pop()},${word}` : word);
    end = isNumeral ? stop : -2;
  }
  return words;
}

/** YAML would read [0,001] as 0 and 1, [0,9, 0,99] as four values, and {g: 9,81} as two keys. */
function refuseSplitNumbers(collection: YAMLMap | YAMLSeq, text: string): void {
  const words = collection.flow ? wordsOf(collection, text) : [];
  const allSplit = words.length > 1 && words.every((word) => numbersMeant(word).length > 0);
  const split = words.find(
    (word) => /^(lin_)?[-+]?\d\S*,/.test(word) && (allSplit || isMap(collection) || isPadded(word)),
  );
  if (split) throw unclear(split, isMap(collection) ? numbersMeant(split) : []);
}

export function readYaml(text: string): unknown {
  const document = parseDocument(text, { merge: true, logLevel: "error" });
  if (document.errors[0]) throw document.errors[0];
  visit(document, {
    Collection: (_, collection) => refuseSplitNumbers(collection, text),
    Pair(_, { key, value }) {
      if (isScalar(key) && isScalar(value) && isCount(String(key.value))) checkCount(value.source ?? "");
    },
  });
  return document.toJS({ reviver: keepNonFinite });
}

/** A field's YAML. What is wrong with it is thrown as a problem of that field. */
export function readField(field: string, text: string): unknown {
  try {
    return readYaml(text);
  } catch (error) {
    throw new Refused([{ field, message: firstLineOf(error) }]);
  }
}

/** The lines after it quote the text. */
export const firstLineOf = (error: unknown) => (error as Error).message.replace(/:?\n.*/s, "");

export function yamlOf(body: object): string {
  const document = new Document(body);
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
  });
  return document.toString({ flowCollectionPadding: false });
}
