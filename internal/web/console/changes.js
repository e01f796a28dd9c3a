// What a write, or the time between two moments, adds and removes.

import { h } from "./dom.js";
import { link } from "./route.js";
import { code, parse, predicate, unnamed } from "./sentence.js";
import { badge, linkButton, muted, notice, row } from "./widgets.js";
import { number } from "./words.js";

/** @import { Content } from "./dom.js" */
/** @import { Changes, Clash, Violation } from "./wire.js" */

const mostLines = 200;

/**
 * @param {{ sentence: string }[]} removed
 * @param {{ sentence: string }[]} added
 * @param {(sentence: string, isAdded: boolean) => Content} [spell]
 */
export function changeList(removed, added, spell = code) {
  const lines = (/** @type {{ sentence: string }[]} */ list, /** @type {boolean} */ isAdded) => [
    ...list
      .slice(0, mostLines)
      .map(({ sentence }) =>
        h(
          "li",
          { class: isAdded ? "added" : "removed" },
          h("span", { class: "sign", role: "img", "aria-label": isAdded ? "added" : "removed" }, isAdded ? "+" : "−"),
          spell(sentence, isAdded),
        ),
      ),
    list.length > mostLines && h("li", {}, muted(`and ${number(list.length - mostLines)} more`)),
  ];
  return h("ul", { class: "changes" }, lines(removed, false), lines(added, true));
}

/** @param {Violation} doubt */
export const doubtNotice = (doubt, title = "Doubt") =>
  notice(
    "warn",
    `${title}${doubt.shard ? ` on ${doubt.shard}` : ""}: ${doubt.kind}`,
    h("p", {}, doubt.message.replace(`; ${doubt.remedy}`, "")),
    doubt.rule && h("div", {}, doubt.rule_name && h("strong", {}, `${doubt.rule_name} `), code(unnamed(doubt.rule))),
    (doubt.facts ?? [doubt.sentence]).map((fact) => h("div", {}, code(fact))),
    doubt.remedy && h("p", {}, h("strong", {}, "To mend it: "), doubt.remedy),
    row(linkButton("Try a change", link("whatif"))),
  );

/**
 * Beliefs are grouped by predicate, so that a large change can be taken in at a glance.
 * @param {Changes} changes
 * @param {(sentence: string, isAdded: boolean) => Content} [spell]
 */
export function beliefChanges(changes, spell) {
  const byPredicate = (/** @type {{ sentence: string }[]} */ list) =>
    Map.groupBy(list, ({ sentence }) => predicate(parse(sentence)[0]));
  const [added, removed] = [byPredicate(changes.added), byPredicate(changes.removed)];
  const groups = [...new Set([...removed.keys(), ...added.keys()])].sort().map((name) => {
    const [more, fewer] = [added.get(name) ?? [], removed.get(name) ?? []];
    const title = row(
      h("h3", {}, name),
      more.length > 0 && badge(`+${number(more.length)}`, "good"),
      fewer.length > 0 && badge(`−${number(fewer.length)}`, "bad"),
    );
    return h("div", { class: "card padded stack" }, title, changeList(fewer, more, spell));
  });
  const clash = (/** @type {Clash} */ { members, kind, conflict }, /** @type {boolean} */ opens) =>
    notice(
      opens ? "warn" : "good",
      `${opens ? "Opens" : "Closes"} a ${conflict ? "conflict" : "dilemma"}: ${kind}`,
      members.map((member) => h("div", {}, code(member))),
    );
  return [
    changes.truncated &&
      notice(
        "accent",
        `The lists are cut short: ${number(changes.added_count)} are added in all, and ${number(changes.removed_count)} removed`,
      ),
    ...(changes.doubts ?? changes.doubts_opened ?? []).map((doubt) => doubtNotice(doubt, "Opens a doubt")),
    ...(changes.doubts_closed ?? []).map((doubt) => notice("good", "Closes a doubt", h("p", {}, doubt.message))),
    ...(changes.clashes?.opened ?? []).slice(0, 20).map((opened) => clash(opened, true)),
    ...(changes.clashes?.closed ?? []).slice(0, 20).map((closed) => clash(closed, false)),
    groups.length > 0 ? h("div", { class: "columns" }, groups) : muted("No belief changes."),
  ];
}
