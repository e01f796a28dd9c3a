// Reads sentences well enough to colour them and to find their goals. The server alone decides what they mean.

import { h } from "./dom.js";

/** @typedef {"space" | "comment" | "bracket" | "string" | "variable" | "number" | "keyword" | "predicate" | "symbol"} Kind */
/** @typedef {{ text: string, start: number, kind: Kind }} Token */
/** @typedef {{ text: string, items?: Form[] }} Form A term or, with items, a list. */

/** The words that hold other goals. */
const connectives = ["and", "or", "unknown", "thereExists", "cautiously", "bravely"];
/** The goals that read no facts. */
const tests = ["different", "evaluate", "lessThan", "greaterThan", "lessThanOrEqualTo", "greaterThanOrEqualTo"];

export const keywords = [
  ...connectives,
  ...tests,
  ...["implies", "not", "test", "except", "exceptWhen", "ist", "agg/count", "agg/sum", "agg/min", "agg/max", "agg/avg"],
  ...["set/monotonic", "set/defaultRule", "set/backwardRule", "set/named", "set/table", "set/until"],
];

const lexeme = /\s+|;.*|[()[\]]|"(?:\\.|[^"\\])*"?|\|(?:\\.|[^|\\])*\|?|[^\s()[\];"]+/gy;

/**
 * @param {string} text
 * @param {string} before The token before it.
 * @returns {Kind}
 */
function kindOf(text, before) {
  if (/^\s/.test(text)) return "space";
  if (text.startsWith(";")) return "comment";
  if (/^[()[\]]/.test(text)) return "bracket";
  if (text.startsWith('"')) return "string";
  if (text.startsWith("?")) return "variable";
  if (/^-?\d+(\.\d+)?$/.test(text)) return "number";
  if (before !== "(") return "symbol";
  return keywords.includes(text) ? "keyword" : "predicate";
}

/**
 * @param {string} text
 * @returns {Token[]}
 */
export function tokens(text) {
  return [...text.matchAll(lexeme)].map((match, i, all) => ({
    text: match[0],
    start: match.index,
    kind: kindOf(match[0], all[i - 1]?.[0] ?? ""),
  }));
}

/**
 * @param {string} text
 * @returns {Form[]} A list that is left open runs to the end.
 */
export function parse(text) {
  /** @type {{ start: number, items: Form[] }[]} */
  const open = [];
  /** @type {Form[]} */
  const forms = [];
  const close = (/** @type {number} */ end) => {
    const list = open.pop();
    if (list) (open.at(-1)?.items ?? forms).push({ text: text.slice(list.start, end), items: list.items });
  };
  for (const token of tokens(text)) {
    if (token.text === "(" || token.text === "[") open.push({ start: token.start, items: [] });
    else if (token.kind === "bracket") close(token.start + 1);
    else if (token.kind !== "space" && token.kind !== "comment") (open.at(-1)?.items ?? forms).push({ text: token.text });
  }
  while (open.length > 0) close(text.length);
  return forms;
}

/** @param {Form | undefined} form */
export const head = (form) => form?.items?.[0]?.text ?? "";

/**
 * The predicate of a literal or of its denial, as it is printed.
 * @param {Form | undefined} literal
 * @returns {string}
 */
export const predicate = (literal) => (head(literal) === "not" ? predicate(literal?.items?.[1]) : head(literal));

/**
 * The literals in a goal. Those under unknown or an aggregate are guarded.
 * @param {Form} goal
 * @returns {{ literal: Form, guarded: boolean }[]}
 */
export function literals(goal, guarded = false) {
  const word = head(goal);
  const inner = goal.items?.filter((item) => item.items) ?? [];
  if (word.startsWith("agg/")) return inner.slice(-1).flatMap((item) => literals(item, true));
  if (word === "thereExists") return inner.slice(-1).flatMap((item) => literals(item, guarded));
  if (connectives.includes(word) || goal.text.startsWith("[")) {
    return inner.flatMap((item) => literals(item, guarded || word === "unknown"));
  }
  return !goal.items || tests.includes(word) || (word === "test" && inner.length > 0) ? [] : [{ literal: goal, guarded }];
}

/**
 * What a rule reads and concludes, through whatever wraps it.
 * @param {Form} rule
 * @returns {{ reads: ReturnType<typeof literals>, concludes: Form[] }}
 */
export function ruleParts(rule) {
  const [, first, second] = rule.items ?? [];
  const last = rule.items?.at(-1);
  if (first && second && (head(rule) === "implies" || head(rule) === "exceptWhen")) {
    const inner = ruleParts(second);
    return { reads: [...literals(first, head(rule) === "exceptWhen"), ...inner.reads], concludes: inner.concludes };
  }
  if (head(rule).startsWith("set/") && last?.items) return ruleParts(last);
  return { reads: [], concludes: literals(rule).map(({ literal }) => literal) };
}

/**
 * A rule without its name, for a place that shows the name by itself.
 * @param {string} rule
 */
export function unnamed(rule) {
  const [form] = parse(rule);
  return (head(form) === "set/named" && form?.items?.[2]?.text) || rule;
}

/**
 * Puts values in place of a query's variables.
 * @param {string} query
 * @param {Record<string, string>} bindings
 */
export function filled(query, bindings) {
  const values = new Map(Object.entries(bindings));
  return tokens(query)
    .map(({ text, kind }) => (kind === "variable" && values.get(text.slice(1))) || text)
    .join("");
}

/**
 * Spells any text as a symbol.
 * @param {string} name
 */
export const symbol = (name) => (/^[A-Za-z][\w/.-]*$/.test(name) ? name : `|${name.replace(/[|\\]/g, "\\$&")}|`);

/**
 * Spells any text as a string.
 * @param {string} text
 */
export const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;

/**
 * A sentence, coloured. Each term is isolated, so that right-to-left text cannot reorder its neighbours.
 * @param {string} text
 */
export function code(text) {
  return h(
    "code",
    { class: "sentence" },
    tokens(text).map((token) => (token.kind === "space" ? token.text : h("bdi", { class: token.kind }, token.text))),
  );
}
