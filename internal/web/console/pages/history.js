import { placePath, post, scope, shardPath } from "../api.js";
import { beliefChanges, changeList } from "../changes.js";
import { h } from "../dom.js";
import { Editor } from "../editor.js";
import { complete } from "../names.js";
import { go, link, logLink } from "../route.js";
import { code, parse } from "../sentence.js";
import * as ui from "../widgets.js";
import { moment, number } from "../words.js";
import { conjunction, suggestions } from "./ask.js";
import { effect } from "./whatif.js";

/** @import { Visit } from "../route.js" */
/** @import { Diff, Log, LoggedWrite, Position, Span, Timeline, WriteInfo } from "../wire.js" */

/** @param {Visit} visit */
export function history(visit) {
  const { params, place } = visit;
  const tab = params.get("tab") ?? (place.view ? "timeline" : "log");
  const q = params.get("q") ?? "";
  const show =
    new Map([
      ["log", log],
      ["timeline", timeline],
      ["diff", diff],
      ["revert", revert],
    ]).get(tab) ?? log;
  return [
    ui.heading("History", "Who changed what, and what was believed when."),
    ui.tabs([
      ["Log", link("history", { tab: "log" }), show === log || show === revert],
      ["Timeline", link("history", { tab: "timeline", q }), show === timeline],
      ["Difference", link("history", { tab: "diff", q }), show === diff],
    ]),
    h("div", { class: "stack" }, show(visit)),
  ];
}

/** @typedef {(visit: Visit) => import("../dom.js").Content} Tab */

/** @type {Tab} */
function log({ params, place, signal }) {
  if (place.view)
    return ui.empty("A view has no log of its own", "Each of its shards has one. Choose a shard in the menu above.");
  const [source, predicate] = [
    ui.textInput("source", params.get("source"), "Any"),
    ui.textInput("predicate", params.get("predicate"), "Any"),
  ];
  const filter = () => go(link("history", { source: source.value.trim(), predicate: predicate.value.trim() }));
  const request = {
    source: source.value,
    predicate: predicate.value,
    until: params.get("until") ?? (place.at || undefined),
    cursor: params.get("cursor") ?? "",
  };
  const writes = ui.later(async () => {
    /** @type {Log} */
    const page = await post(`${shardPath(place.shard)}/past/log`, { ...request, limit: 25, sample: 8 }, signal);
    if (page.writes.length === 0 && !page.cursor)
      return ui.empty("No such write is kept", page.oldest > 0 && `The log goes back to revision ${number(page.oldest)}.`);
    return [page.writes.map(entry), ui.pageLinks(page.cursor)];
  });
  return [
    ui.form("row fields", filter, ui.field("Source", source), ui.field("Predicate", predicate), h("button", {}, "Filter")),
    writes,
  ];
}

/** @param {WriteInfo} write */
const byWhom = ({ time, kind, reverts, source, author }) => [
  kind && ui.badge(reverts ? `${kind} of ${reverts}` : kind, "accent"),
  ui.muted(ui.when(time), author && [" by ", h("strong", {}, author)], source && [" from ", h("strong", {}, source)]),
];

/** @param {LoggedWrite} write */
function entry(write) {
  const { revision, added, removed } = write;
  const unlisted = write.added_count + write.removed_count - added.length - removed.length;
  const changed = write.added_count + write.removed_count > 0;
  const actions = [
    h("a", { href: link("history", { tab: "diff", from: revision - 1, to: revision, at: "" }) }, "What followed"),
    h("a", { href: link("ask", { at: revision }) }, "Ask as of then"),
    changed && h("a", { href: link("history", { tab: "revert", revision, at: "" }) }, "Revert"),
  ];
  return h(
    "article",
    { class: "card padded stack" },
    h(
      "div",
      { class: "spread" },
      ui.row(h("h3", {}, `Revision ${number(revision)}`), byWhom(write)),
      h("div", { class: "row actions" }, actions),
    ),
    write.note && h("p", {}, write.note),
    changed ? changeList(removed, added) : ui.muted("It changed no premise."),
    unlisted > 0 &&
      ui.muted(`In all it added ${number(write.added_count)} premises, and removed ${number(write.removed_count)}.`),
  );
}

/** @type {Tab} */
function revert({ params, place, signal }) {
  const revision = Number(params.get("revision"));
  return [
    h("h2", {}, `What reverting revision ${number(revision)} would do`),
    ui.later(() => effect(place.shard, { revert: revision }, signal, ui.linkButton("Leave it", link("history")))),
  ];
}

/**
 * @param {Visit} visit
 * @param {string} label
 */
function questionEditor({ params, place, signal }, label) {
  const editor = new Editor({ name: "query", label, value: params.get("q") ?? "", placeholder: label, submitOnEnter: true });
  const failed = (/** @type {unknown} */ error) => {
    editor.mark(error);
    return ui.failure(error);
  };
  const query = parse(editor.value).length > 0 ? conjunction(editor.value) : undefined;
  const request = { ...scope(place), query, cursor: params.get("cursor") ?? "" };
  return { editor, failed, request, predicates: complete(place, signal, editor) };
}

/** @type {Tab} */
function timeline(visit) {
  const { place, signal } = visit;
  const { editor, failed, request, predicates } = questionEditor(visit, "A question, such as (down ?what)");
  const spans = async () => {
    if (!request.query) return suggestions(await predicates, (q) => link("history", { tab: "timeline", q }));
    /** @type {Timeline} */
    const page = await post(`${placePath(place)}/past/history`, { ...request, until: place.at || undefined, limit: 100 }, signal);
    const rows = page.spans.map((span) => [
      [
        ui.provable(span.sentence, { at: moment(span.from) }),
        " ",
        span.contested && ui.badge("contested", "warn"),
        span.doubtful && ui.badge("doubtful", "bad"),
      ],
      bar(span, page),
      cause(span.from, span.began),
      span.to === undefined ? ui.badge("still holds", "good") : cause(span.to, span.ended),
    ]);
    const table =
      rows.length > 0
        ? ui.table(["Answer", `From ${moment(page.since)} to ${moment(page.until)}`, "Began", "Ended"], rows)
        : ui.empty("It has had no answer in all the history that is kept");
    return [ui.warnings(page.warnings), table, ui.pageLinks(page.cursor)];
  };
  return [
    ui.form(
      "question",
      () => go(link("history", { tab: "timeline", q: editor.value.trimEnd() })),
      editor.element,
      ui.submit("Trace"),
    ),
    ui.later(spans, failed),
  ];
}

/**
 * @param {Position} at
 * @param {WriteInfo | undefined} write
 */
const cause = (at, write) =>
  write
    ? h(
        "div",
        {},
        h("a", { href: logLink(write.shard, write.revision) }, `${write.shard ?? "revision"} ${number(write.revision)}`),
        ui.row(byWhom(write)),
        write.note && ui.muted(write.note),
      )
    : ui.muted(`by ${moment(at)}`);

/**
 * Where a span lies among the revisions that were searched.
 * @param {Span} span
 * @param {Timeline} page
 */
function bar(span, { since, until }) {
  const sum = (/** @type {Position} */ at) => (typeof at === "number" ? at : Object.values(at).reduce((a, b) => a + b, 0));
  const [first, end] = [sum(since), sum(until) + 1];
  const share = (/** @type {number} */ at) => `${(100 * at) / (end - first)}%`;
  const held = h("span", { class: span.doubtful || span.contested ? "warn" : "accent" });
  held.style.left = share(sum(span.from) - first);
  held.style.right = share(span.to === undefined ? 0 : end - sum(span.to));
  return h("div", { class: "timeline", "aria-hidden": "true" }, held);
}

/** @type {Tab} */
function diff(visit) {
  const { params, place, signal } = visit;
  const { editor, failed, request } = questionEditor(visit, "Every belief, or only the answers to a question");
  const [from, to] = [
    ui.textInput("from", params.get("from"), "12, 2026-03-01 or 2h"),
    ui.textInput("to", params.get("to"), place.at || "now"),
  ];
  const moments = { from: from.value, to: to.value || place.at || undefined };
  const changes = async () => {
    if (!moments.from)
      return ui.empty("Choose a moment to compare with", "A revision, a date or time, or how long ago, such as 2h or 7d.");
    /** @type {Diff} */
    const page = await post(`${placePath(place)}/past/diff`, { ...request, ...moments, limit: 200 }, signal);
    const proved = (/** @type {string} */ sentence, /** @type {boolean} */ isAdded) =>
      ui.provable(sentence, { at: moment(isAdded ? page.to : page.from) });
    return [
      ui.warnings(page.warnings),
      page.doubtful && ui.notice("warn", "These answers could rest on a doubt"),
      h(
        "h2",
        {},
        "From ",
        code(moment(page.from)),
        " to ",
        code(moment(page.to)),
        `: ${number(page.added_count)} added, ${number(page.removed_count)} removed`,
      ),
      beliefChanges(page, proved),
      ui.pageLinks(page.cursor),
    ];
  };
  const compare = () =>
    go(link("history", { tab: "diff", from: from.value.trim(), to: to.value.trim(), q: editor.value.trimEnd() }));
  return [
    ui.form(
      "stack",
      compare,
      editor.element,
      h("div", { class: "row fields" }, ui.field("From", from), ui.field("To", to), ui.submit("Compare")),
    ),
    ui.later(changes, failed),
  ];
}
