import { read } from "../api.js";
import { doubtNotice } from "../changes.js";
import { h } from "../dom.js";
import { statedBy } from "../proof.js";
import { link } from "../route.js";
import { code } from "../sentence.js";
import * as ui from "../widgets.js";
import { standing } from "./ask.js";

/** @import { Visit } from "../route.js" */
/** @import { Clash, Explanation, Report, Resolution, Verdict } from "../wire.js" */

const pageSize = 20;

/** @param {Visit} visit */
export function clashes(visit) {
  const { params, place, signal } = visit;
  const content = ui.later(async () => {
    /** @type {Report} */
    const report = await read(place, "clashes", { limit: pageSize, cursor: params.get("cursor") ?? undefined }, signal);
    const { conflicts, dilemmas, merges, violations } = report;
    if (conflicts.length + dilemmas.length + merges.length + violations.length === 0) {
      return [
        standing(report),
        ui.empty(
          "Everything agrees",
          "Facts that cannot all hold are listed here, and so are rules that may not mean what they say.",
        ),
      ];
    }
    const [doubts, others] = [violations.filter(({ doubt }) => doubt), violations.filter(({ doubt }) => !doubt)];
    /** @type {Promise<Resolution> | undefined} */
    const resolution =
      dilemmas.length > 0 && !place.at ? read(place, "resolve", { limit: 5000, lenient: true }, signal) : undefined;
    return [
      standing(report),
      ui.warnings(report.warnings),
      doubts.length > 0 &&
        ui.section(
          "Doubts",
          ui.muted("Answers that could rest on these are withheld until they are mended."),
          doubts.map((doubt) => doubtNotice(doubt)),
        ),
      conflicts.length > 0 &&
        ui.section(
          "Conflicts",
          ui.muted("Every side is known to be true, so one must be retracted."),
          conflicts.map((clash) => card(visit, clash)),
        ),
      dilemmas.length > 0 &&
        ui.section(
          "Dilemmas",
          ui.muted("Nothing decides between the sides, so all are believed, and marked as contested."),
          resolution && unresolved(resolution),
          dilemmas.map((clash) => card(visit, clash, resolution)),
        ),
      merges.length > 0 &&
        ui.section(
          "Merges",
          ui.table(
            ["Read as", "Symbols", "Because"],
            merges.map((m) => [
              code(m.representative),
              code(m.symbols.join(" ")),
              ui.row(m.grounds.map((ground) => ui.provable(ground))),
            ]),
          ),
        ),
      others.length > 0 &&
        ui.section(
          "Violations",
          ui.table(
            ["Kind", "Sentence", "Cause"],
            others.map((v) => [ui.badge(v.kind), code(v.sentence), v.message]),
          ),
        ),
      ui.pageLinks(report.cursor),
    ];
  });
  return [ui.heading("Disagreements", "What cannot all be true, who says what, and the ways out."), content];
}

/** @param {Promise<Resolution>} resolution */
const unresolved = (resolution) =>
  ui.later(async () => {
    const { resolved, stopped } = await resolution;
    return !resolved && ui.notice("warn", "No resolution was found", h("p", {}, stopped ?? "The constraints cannot all be met."));
  });

/**
 * @param {Visit} visit
 * @param {Clash} clash
 * @param {Promise<Resolution>} [resolution]
 */
const card = (visit, { kind, members, grounds }, resolution) =>
  h(
    "article",
    { class: "card padded stack" },
    ui.row(
      ui.badge(kind, "warn"),
      grounds.length > 0 && ui.muted("ruled out by"),
      grounds.map((ground) => ui.provable(ground)),
    ),
    h(
      "div",
      { class: "columns" },
      members.map((member) => side(visit, member, resolution)),
    ),
  );

/**
 * @param {Visit} visit
 * @param {string} sentence
 * @param {Promise<Resolution>} [resolution]
 */
function side({ place, signal }, sentence, resolution) {
  const origin = ui.later(async () => {
    /** @type {Explanation} */
    const { proof = [] } = await read(place, "why", { sentence, depth: 3, lenient: true }, signal);
    const [top] = proof;
    const stated = proof.filter((step) => step.by === "premise").slice(0, 4);
    const sources = stated.flatMap((step) =>
      (step.stated ?? []).map((premise) =>
        h(
          "div",
          { class: "muted" },
          step !== top && ["rests on ", code(step.sentence), " "],
          statedBy(premise, step.shard),
          step.shard && ` on ${step.shard}`,
        ),
      ),
    );
    const writer = top?.shard ? { on: top.shard } : {};
    const ways = !place.at && [
      ui.linkButton("Try keeping this", link("whatif", { add: `(set/monotonic ${sentence})`, ...writer })),
      top?.by === "premise" && ui.linkButton("Try dropping it", link("whatif", { drop: sentence, ...writer })),
    ];
    return [h("div", {}, sources), ui.row(ways)];
  });
  // A failure to resolve is shown once, above the dilemmas.
  const verdict =
    resolution &&
    ui.later(
      async () => kept((await resolution).facts.find((fact) => fact.sentence === sentence)),
      () => null,
    );
  return h("div", { class: "side-of" }, ui.provable(sentence), verdict, origin);
}

/** @param {Verdict | undefined} verdict */
function kept(verdict) {
  if (!verdict || verdict.kept === "unknown") return null;
  if (verdict.kept === "all") return ui.row(ui.badge("every resolution keeps it", "good"));
  if (verdict.kept === "none") return ui.row(ui.badge("no resolution keeps it", "bad"));
  return ui.row(
    ui.badge("some resolutions keep it"),
    ui.muted(verdict.believed ? "the first one does" : "the first one drops it"),
  );
}
