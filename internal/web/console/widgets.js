// The pieces that pages are made of.

import { Failure } from "./api.js";
import { fill, h } from "./dom.js";
import { amend, current, link, refresh } from "./route.js";
import { code } from "./sentence.js";
import { ago, instant, number } from "./words.js";

/** @import { Content } from "./dom.js" */
/** @import { Warning } from "./wire.js" */
/** @typedef {"plain" | "good" | "warn" | "bad" | "accent"} Tone */

/**
 * @param {string} title
 * @param {string} purpose
 */
export const heading = (title, purpose) => h("header", { class: "heading" }, h("h1", {}, title), h("p", {}, purpose));

/**
 * @param {Content} title
 * @param {...Content} content
 */
export const section = (title, ...content) => h("section", {}, h("h2", {}, title), ...content);

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);

/**
 * @param {Tone} tone
 * @param {string} title
 * @param {...Content} content
 */
export const notice = (tone, title, ...content) =>
  h("div", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, h("strong", {}, title), ...content);

/**
 * @param {string} title
 * @param {...Content} advice
 */
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("strong", {}, title), h("div", {}, ...advice));

/** @param {...Content} content */
export const row = (...content) => h("div", { class: "row" }, ...content);

/** @param {...Content} content */
export const muted = (...content) => h("span", { class: "muted" }, ...content);

/**
 * @param {string} label
 * @param {string} href
 */
export const linkButton = (label, href) => h("a", { class: "button", href }, label);

/**
 * @param {string} label
 * @param {() => void} onclick
 */
export const button = (label, onclick) => h("button", { type: "button", onclick }, label);

/** @param {string} label */
export const submit = (label) => h("button", { type: "submit", class: "primary" }, label);

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/**
 * @param {string} id
 * @param {string | null} value
 */
export const textInput = (id, value, placeholder = "") =>
  h("input", { id, value: value ?? "", placeholder, autocomplete: "off", spellcheck: "false" });

/**
 * @param {string} id
 * @param {[value: string, label: string][]} options
 * @param {string | null} chosen
 */
export const choice = (id, options, chosen) =>
  h(
    "select",
    { id },
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );

/**
 * @param {string} name Its class.
 * @param {() => void} submitted
 * @param {...Content} content
 */
export function form(name, submitted, ...content) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submitted();
  };
  return h("form", { class: name, onsubmit }, ...content);
}

/** @param {[label: string, href: string, current: boolean][]} links */
export const tabs = (links) =>
  h(
    "nav",
    { class: "tabs" },
    links.map(([label, href, current]) => h("a", { href, "aria-current": current && "page" }, label)),
  );

/** @param {string} time */
export const when = (time) => h("time", { datetime: time, title: instant(time) }, ago(time));

/**
 * A sentence that opens its proof.
 * @param {string} sentence
 * @param {import("./route.js").Changes} [place]
 */
export const provable = (sentence, place = {}) =>
  h("a", { class: "quiet", href: link("why", { s: sentence, ...place }) }, code(sentence));

/**
 * A column of numbers is aligned to the right.
 * @param {Content[]} columns
 * @param {Content[][]} rows
 */
export function table(columns, rows) {
  const numeric = columns.map((_, i) => rows.some((cells) => typeof cells[i] === "number") && "numeric");
  const cell = (/** @type {Content} */ content, /** @type {number} */ i) =>
    h("td", { class: numeric[i] }, typeof content === "number" ? number(content) : content);
  const titles = columns.map((title, i) => h("th", { scope: "col", class: numeric[i] }, title));
  const body = rows.map((cells) => h("tr", {}, cells.map(cell)));
  return h("div", { class: "scroll card" }, h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, body)));
}

/** @param {string | undefined} cursor Of the next page. */
export const pageLinks = (cursor) =>
  row(
    current().params.has("cursor") && linkButton("First", amend({ cursor: "" })),
    cursor && linkButton("Next", amend({ cursor })),
  );

/** @param {Warning[] | undefined} list */
export const warnings = (list) => (list ?? []).map(({ message }) => notice("warn", "Warning", h("p", {}, message)));

const titles = new Map([
  ["lost", "The server cannot be reached"],
  ["unavailable", "The cluster is not answering"],
  ["overloaded", "The cluster is busy"],
  ["forbidden", "You may not do this"],
  ["not-found", "Not found"],
  ["limit", "This is past a limit"],
  ["doubtful", "The answer could be wrong, so it is withheld"],
  ["revision-mismatch", "The shard has changed meanwhile"],
  ["condition", "The write was refused"],
  ["internal", "Something went wrong in tenet"],
]);

/**
 * @param {unknown} error
 * @param {...Content} remedies
 */
export function failure(error, ...remedies) {
  if (!(error instanceof Failure)) {
    reportError(error);
    return notice("bad", "Something went wrong in the console", h("p", {}, String(error)));
  }
  if (error.status === 401) dispatchEvent(new Event("signedout"));
  const place = error.line > 0 && `Line ${error.line}${error.column > 0 ? `, column ${error.column}` : ""}: `;
  const passing = ["lost", "unavailable", "overloaded"].includes(error.code);
  const doubts = error.code === "doubtful" && linkButton("See the doubts", link("clashes"));
  return notice(
    "bad",
    titles.get(error.code) ?? "tenet cannot take this",
    h("p", {}, place, error.message),
    row(passing && button("Try again", refresh), doubts, ...remedies),
  );
}

/**
 * Shows in a region what some work gives, or why it failed.
 * @param {HTMLElement} region
 * @param {() => Promise<Content>} work
 * @param {(error: unknown) => Content} [failed]
 */
export async function settle(region, work, failed = failure) {
  region.setAttribute("aria-busy", "true");
  try {
    fill(region, await work());
  } catch (error) {
    if (error instanceof DOMException && error.name === "AbortError") return;
    fill(region, failed(error));
  }
  region.removeAttribute("aria-busy");
}

/**
 * A region that is filled when some work ends.
 * @param {() => Promise<Content>} work
 * @param {(error: unknown) => Content} [failed]
 */
export function later(work, failed) {
  const region = h("div", { class: "stack" });
  void settle(region, work, failed);
  return region;
}
