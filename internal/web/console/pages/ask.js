import { download, events, Failure, placePath, queryString, read, readPath, scope } from "../api.js";
import { fill, h } from "../dom.js";
import { Editor } from "../editor.js";
import { complete } from "../names.js";
import { amend, go, link } from "../route.js";
import { code, filled, parse, quoted } from "../sentence.js";
import * as ui from "../widgets.js";
import { counted, moment, number, revisions } from "../words.js";

/** @import { Place, Visit } from "../route.js" */
/** @import { Answer, Answers, Position } from "../wire.js" */

const pageSize = 100;
/** A watch begins by sending every answer. */
const mostLive = 100_000;
const firstPage = { cursor: "", page: "" };

/** @param {Visit} visit */
export function ask(visit) {
  const { params, place, signal } = visit;
  const asked = params.get("q") ?? "";
  const editor = new Editor({
    name: "query",
    label: "Query",
    value: asked,
    placeholder: "(exposed ?host ?advisory)",
    submitOnEnter: true,
  });
  const predicates = complete(place, signal, editor);
  const run = () => go(link("ask", { q: editor.value.trimEnd(), live: params.get("live") ?? "" }));
  return [
    ui.heading("Ask", "Any rule body is a question. Type ( and a letter to complete a predicate."),
    ui.form("question", run, editor.element, ui.submit("Ask")),
    parse(asked).length > 0
      ? results(visit, asked, editor)
      : ui.later(async () => suggestions(await predicates, (q) => link("ask", { q }))),
  ];
}

/**
 * @param {import("../names.js").Predicate[]} predicates
 * @param {(pattern: string) => string} asking
 */
export function suggestions(predicates, asking) {
  const likeliest = predicates.toSorted((a, b) => Number(b.concluded) - Number(a.concluded) || b.facts - a.facts).slice(0, 8);
  const chips = likeliest.map(({ pattern }) => h("a", { class: "chip quiet", href: asking(pattern) }, code(pattern)));
  return ui.empty("Start with a question", "A name that begins with ? stands for whatever fits.", ui.row(chips));
}

/**
 * Several goals must all hold.
 * @param {string} text
 */
export const conjunction = (text) => (parse(text).length > 1 ? `(and ${text}\n)` : text);

/**
 * @param {Visit} visit
 * @param {string} asked
 * @param {Editor} editor
 */
function results(visit, asked, editor) {
  const { params, place, signal } = visit;
  const query = conjunction(asked);
  const [order, lenient] = [params.get("order") ?? "", params.has("lenient")];
  const filter = ui.textInput("filter", params.get("filter"), "Filter by any text");
  filter.ariaLabel = "Filter";
  const [summary, rows, alarm] = [h("div"), h("div", { class: "stack" }), h("div")];
  const liveLink = h(
    "a",
    {
      id: "live",
      class: "button",
      href: amend({ ...firstPage, live: params.has("live") ? "" : 1 }),
      role: "button",
      "aria-pressed": String(params.has("live")),
    },
    params.has("live") ? "● Live" : "Stay live",
  );
  const tools = h("div", { class: "spread", hidden: true }, summary);

  let narrowed = query;
  /** @type {Set<string> | undefined} */
  let shown;
  const fetchPage = async () => {
    if (filter.defaultValue && narrowed === query) narrowed = await withFilter(visit, query, filter.defaultValue);
    const request = {
      query: narrowed,
      lenient,
      limit: pageSize,
      order: order ? [order] : undefined,
      cursor: params.get("cursor") ?? undefined,
    };
    /** @type {Answers} */
    const page = await read(place, "query", request, signal);
    const fresh = page.answers.map((answer) => shown !== undefined && !shown.has(answer.sentence));
    if (!shown && params.has("live") && !place.at) void follow(page);
    shown = new Set(page.answers.map((answer) => answer.sentence));
    tools.hidden = false;
    fill(
      summary,
      h("strong", {}, counted(page.total, "answer")),
      " ",
      ui.muted(page.revisions ? `at ${revisions(page.revisions)}` : `at revision ${number(page.revision)}`),
    );
    return [
      standing(page),
      ui.warnings(page.warnings),
      page.total === 0 ? none(query, filter.defaultValue) : answerTable(page, query, order, fresh),
      pager(page, params),
    ];
  };
  const failed = (/** @type {unknown} */ error) => {
    tools.hidden = true;
    if (query === asked) editor.mark(error);
    const doubtful = error instanceof Failure && error.code === "doubtful";
    return ui.failure(
      error,
      doubtful && ui.linkButton("Answer anyway", amend({ lenient: 1 })),
      params.has("cursor") && ui.linkButton("First page", amend(firstPage)),
    );
  };
  const follow = async (/** @type {Answers} */ first) => {
    try {
      if (first.total > mostLive)
        throw new Failure(
          { code: "limit", message: `Only a question with up to ${number(mostLive)} answers can stay live: narrow it.` },
          0,
        );
      /** @type {AsyncGenerator<{ at: Position, more?: boolean }>} */
      const changes = events(`${placePath(place)}/watch?${queryString({ ...scope(place), query: narrowed })}`, signal);
      for await (const { at, more } of changes) {
        if (!more && moment(at) !== moment(first.revisions ?? first.revision)) await ui.settle(rows, fetchPage, failed);
      }
    } catch (error) {
      if (signal.aborted) return;
      liveLink.ariaPressed = "false";
      fill(liveLink, "No longer live");
      fill(alarm, ui.failure(error));
    }
  };
  const save = (/** @type {string} */ format, /** @type {string} */ name) => () =>
    ui.settle(alarm, () => saveAs(place, { query: narrowed, order, lenient, format }, name, signal));
  const narrow = ui.form("", () => go(amend({ ...firstPage, filter: filter.value.trim() })), filter);
  tools.append(
    ui.row(
      narrow,
      !place.at && liveLink,
      ui.button("CSV", save("csv", "answers.csv")),
      ui.button("JSON", save("rows", "answers.json")),
      ui.linkButton("Timeline", link("history", { tab: "timeline", q: asked })),
    ),
  );
  void ui.settle(rows, fetchPage, failed);
  return h("div", { class: "stack" }, tools, alarm, rows);
}

/**
 * The server does the filtering, so that it covers every page.
 * @param {Visit} visit
 * @param {string} query
 * @param {string} text
 */
async function withFilter({ place, signal }, query, text) {
  /** @type {Answers} */
  const { variables = [] } = await read(place, "query", { query, limit: 1, lenient: true }, signal);
  const tests = variables.map((name) => `(contains (string (lower (string ?${name}))) ${quoted(text.toLowerCase())})`);
  return tests.length > 0 ? `(and ${query}\n(test (or ${tests.join(" ")})))` : query;
}

/**
 * @param {Place} place
 * @param {Record<string, string | boolean>} fields
 * @param {string} name
 * @param {AbortSignal} signal
 */
async function saveAs(place, fields, name, signal) {
  const file = await download(`${readPath(place, "query")}?${queryString({ ...scope(place), at: place.at, ...fields })}`, signal);
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return null;
}

/** @param {import("../wire.js").Standing} reply */
export const standing = (reply) => [
  reply.stalled && ui.notice("bad", "The view is stalled, and this is its last answer", h("p", {}, reply.stalled.message)),
  reply.satisfiable === false && ui.notice("warn", "The view holds a conflict", ui.row(ui.linkButton("See it", link("clashes")))),
];

/**
 * @param {string} query
 * @param {string} filter
 */
const none = (query, filter) =>
  filter
    ? ui.empty("No answer has that text", ui.row(ui.linkButton("Clear the filter", amend({ filter: "" }))))
    : ui.empty(
        "No answers",
        "The server answered, and nothing matches.",
        ui.row(ui.linkButton("Why not?", link("why", { s: query }))),
      );

/**
 * @param {Answers} page
 * @param {string} query
 * @param {string} order
 * @param {boolean[]} fresh Which answers have just come.
 */
function answerTable({ answers, variables = [] }, query, order, fresh) {
  const titles = variables.map((name) => {
    const arrow = (order === name && " ↑") || (order === `-${name}` && " ↓");
    return h(
      "a",
      { id: `sort-${name}`, href: amend({ ...firstPage, order: order === name ? `-${name}` : name }), title: "Sort" },
      name,
      arrow,
    );
  });
  const cells = (/** @type {Answer} */ answer) => [
    ...(variables.length > 0 ? variables.map((name) => code(answer.bindings[name] ?? "")) : [code(answer.sentence)]),
    ui.row(
      answer.contested && ui.badge("contested", "warn"),
      answer.strength === "monotonic" ? ui.badge("known", "good") : ui.muted("default"),
    ),
    h("div", { class: "numeric" }, h("a", { href: link("why", { s: filled(query, answer.bindings) }) }, "Why?")),
  ];
  const element = ui.table([...(titles.length > 0 ? titles : ["Sentence"]), "Strength", ""], answers.map(cells));
  for (const [i, line] of element.querySelectorAll("tbody tr").entries()) line.classList.toggle("fresh", fresh[i]);
  return element;
}

/**
 * @param {Answers} page
 * @param {URLSearchParams} params
 */
function pager(page, params) {
  const place = Number(params.get("page") ?? 0);
  if (place === 0 && !page.cursor) return null;
  return h(
    "div",
    { class: "spread" },
    ui.muted(`${number(place * pageSize + 1)} to ${number(place * pageSize + page.answers.length)} of ${number(page.total)}`),
    ui.row(
      place > 0 && ui.linkButton("First", amend(firstPage)),
      page.cursor && ui.linkButton("Next", amend({ cursor: page.cursor, page: place + 1, live: "" })),
    ),
  );
}
