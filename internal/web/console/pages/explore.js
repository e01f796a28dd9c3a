import { h } from "../dom.js";
import { graph } from "../graph.js";
import { survey } from "../names.js";
import { amend, go, link } from "../route.js";
import { code, parse, predicate, ruleParts, unnamed } from "../sentence.js";
import { badge, empty, field, form, heading, later, linkButton, muted, row, section, table, textInput } from "../widgets.js";
import { counted } from "../words.js";

/** @import { Predicate } from "../names.js" */
/** @import { Visit } from "../route.js" */
/** @import { RuleCost } from "../wire.js" */

const [mostRows, mostBoxes] = [200, 80];

const placeWords = { common: "on every member", local: "with its key", global: "computed once, across members" };

/** @param {Visit} visit */
export function explore({ params, place, signal }) {
  const find = textInput("find", params.get("find"), "Part of a name");
  const wanted = find.value.toLowerCase();
  const search = form("row", () => go(amend({ find: find.value.trim() })), field("Find", find));
  const content = later(async () => {
    const all = await survey(place, signal);
    if (all.predicates.length === 0) {
      return empty(
        "Nothing is stated here yet",
        row(linkButton("Bring data", link("load")), linkButton("Write a fact", link("whatif"))),
      );
    }
    const predicates = all.predicates.filter(({ name }) => name.toLowerCase().includes(wanted));
    const rules = all.rules.filter(({ rule, name }) => `${name ?? ""} ${rule}`.toLowerCase().includes(wanted));
    // A predicate off a view's boundary can be read only inside its shard.
    const asking = (/** @type {Predicate} */ p) =>
      link("ask", { q: p.pattern, ...(all.boundary && { shard: all.boundary.includes(p.name) ? "" : p.shard }) });
    return [
      place.at && muted("The names and costs here are today's. A predicate's link asks as of the moment that you chose."),
      rules.length > 0 && section("What feeds what", ...picture(rules, all.predicates, asking, all.boundary !== undefined)),
      section(counted(predicates.length, "predicate"), predicateTable(predicates, all.boundary, asking), rest(predicates)),
      section(
        counted(rules.length, "rule"),
        rules.length > 0 ? ruleTable(rules, all.boundary !== undefined) : muted("No rule runs here."),
        rest(rules),
      ),
    ];
  });
  return [
    h("div", { class: "spread" }, heading("Explore", "The predicates and rules here, and how they connect."), search),
    content,
  ];
}

/** @param {readonly object[]} list */
const rest = (list) => list.length > mostRows && muted(`The first ${mostRows} are shown. Use Find for the others.`);

/**
 * @param {Predicate[]} predicates
 * @param {string[] | undefined} boundary
 * @param {(p: Predicate) => string} asking
 */
function predicateTable(predicates, boundary, asking) {
  const rows = predicates
    .slice(0, mostRows)
    .map((p) => [
      h("a", { class: "quiet", href: asking(p) }, code(p.pattern)),
      p.columns.join(", "),
      row(
        p.stated > 0 && badge("stated"),
        p.concluded && badge("derived", "accent"),
        !p.stated && !p.concluded && badge(boundary?.includes(p.name) ? "heard" : "only read", boundary ? "plain" : "warn"),
        p.placed && h("span", { class: "muted", title: p.placed.why }, placeWords[p.placed.place]),
        boundary && muted(boundary.includes(p.name) ? `on ${p.shard}` : `private to ${p.shard}`),
      ),
      p.stated,
      p.placed?.place === "global" ? "" : p.facts,
    ]);
  return table(["Predicate", "Columns", "Kind", "Stated", boundary ? "Believed by its shard alone" : "Believed"], rows);
}

/**
 * @param {(RuleCost & { shard: string })[]} rules Dearest first.
 * @param {boolean} withShards
 */
function ruleTable(rules, withShards) {
  const dearest = Math.max(1, ...rules.map(({ steps }) => steps));
  const rows = rules
    .slice(0, mostRows)
    .map(({ rule, name, shard, steps, firings }) => [
      [(name || withShards) && row(name && h("strong", {}, name), withShards && badge(shard)), code(unnamed(rule))],
      firings,
      steps,
      h("meter", { value: steps, max: dearest, "aria-label": "Share of the dearest rule's cost" }),
    ]);
  return table(["Rule", "Firings", "Steps", "Cost"], rows);
}

/**
 * @param {RuleCost[]} rules
 * @param {Predicate[]} predicates
 * @param {(p: Predicate) => string} asking
 * @param {boolean} joined
 */
function picture(rules, predicates, asking, joined) {
  /** @type {Map<string, import("../graph.js").Arrow>} */
  const arrows = new Map();
  /** @type {Set<string>} */
  const names = new Set();
  let drawn = 0;
  for (const form of rules.flatMap(({ rule }) => parse(rule))) {
    if (names.size >= mostBoxes) break;
    const { reads, concludes } = ruleParts(form);
    for (const to of concludes.map(predicate)) {
      for (const { literal, guarded } of reads) {
        const from = predicate(literal);
        names.add(from).add(to);
        arrows.set(JSON.stringify([from, to, guarded]), { from, to, kind: guarded ? "guarded" : "" });
      }
    }
    drawn++;
  }
  const boxes = [...names].map((name) => {
    const uses = predicates.filter((p) => p.name === name);
    const kind = uses.some((p) => p.concluded) ? "accent" : "plain";
    return {
      id: name,
      label: name,
      note: boxNote(uses, joined),
      kind,
      opens: uses[0] && asking(uses[0]),
    };
  });
  return [
    boxes.length > 0 && graph("Which predicates feed which", boxes, [...arrows.values()]),
    muted(
      "An arrow is a rule. A dashed one reads an absence, or an aggregate.",
      drawn < rules.length && ` Only the ${drawn} dearest rules are drawn: use Find for the others.`,
    ),
  ];
}

/**
 * Gives a count only where one shard's is the whole.
 * @param {Predicate[]} uses
 * @param {boolean} joined
 */
function boxNote(uses, joined) {
  if (joined) return [...new Set(uses.map((p) => p.shard))].join(", ");
  if (uses[0]?.placed?.place === "global") return "across members";
  return counted(Math.max(0, ...uses.map((p) => p.facts)), "fact");
}
