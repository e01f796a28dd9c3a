import { Failure, read } from "../api.js";
import { h } from "../dom.js";
import { Editor } from "../editor.js";
import { complete } from "../names.js";
import { depth, Proof } from "../proof.js";
import { amend, go, link } from "../route.js";
import { code, head, parse, unnamed } from "../sentence.js";
import * as ui from "../widgets.js";
import { conjunction, standing, suggestions } from "./ask.js";

/** @import { Visit } from "../route.js" */
/** @import { Cause, ExplainedClash, Explanation, NearMiss, Step } from "../wire.js" */
/** @typedef {(steps: Step[]) => HTMLElement} Prover */

/** @param {Visit} visit */
export function why({ params, place, signal }) {
  const asked = params.get("s") ?? "";
  const [drawn, lenient] = [params.get("as") === "graph", params.has("lenient")];
  const editor = new Editor({
    name: "sentence",
    label: "Sentence",
    value: asked,
    placeholder: "(exposed Web CVE-2023-4863)",
    submitOnEnter: true,
  });
  const predicates = complete(place, signal, editor);
  /** @type {Prover} */
  const prove = (steps) => new Proof(steps, { place, signal, drawn, lenient }).element;
  const explain = async () => {
    /** @type {Explanation} */
    const reply = await read(place, "why", { sentence: conjunction(asked), depth, lenient }, signal);
    return [
      standing(reply),
      ui.warnings(reply.warnings),
      (reply.proof || reply.cause?.proofs) &&
        ui.tabs([
          ["Tree", amend({ as: "" }), !drawn],
          ["Graph", amend({ as: "graph" }), drawn],
        ]),
      [reply, ...(reply.others ?? [])].map((one) => explanation(one, prove, drawn)),
    ];
  };
  const failed = (/** @type {unknown} */ error) => {
    editor.mark(error);
    return ui.failure(
      error,
      error instanceof Failure && error.code === "doubtful" && ui.linkButton("Explain anyway", amend({ lenient: 1 })),
    );
  };
  return [
    ui.heading("Why", "The proof of a sentence, or what stands in its way."),
    ui.form(
      "question",
      () => go(link("why", { s: editor.value.trimEnd(), as: params.get("as") ?? "" })),
      editor.element,
      ui.submit("Explain"),
    ),
    parse(asked).length > 0
      ? ui.later(explain, failed)
      : ui.later(async () => suggestions(await predicates, (s) => link("why", { s }))),
  ];
}

/**
 * @param {Explanation} reply
 * @param {Prover} prove
 * @param {boolean} drawn
 */
function explanation(reply, prove, drawn) {
  const verdict = reply.believed ? ui.badge("believed", "good") : ui.badge("not believed", "bad");
  const timeline =
    head(parse(reply.sentence)[0]) !== "implies" &&
    h("a", { href: link("history", { tab: "timeline", q: reply.sentence }) }, "Timeline");
  return h(
    "article",
    { class: "stack" },
    h(
      "div",
      { class: "spread" },
      ui.row(verdict, reply.contested && ui.badge("contested", "warn"), code(reply.sentence)),
      timeline,
    ),
    reply.proof && h("div", { class: !drawn && "card padded scroll" }, prove(reply.proof)),
    reply.cause && cause(reply.cause, prove),
    reply.clashes?.map((clash) => sides("It is one side of a disagreement", clash, prove)),
  );
}

/**
 * @param {Cause} particulars
 * @param {Prover} prove
 */
function cause({ message, nogood, rests_on, rule, guard, matched = [], proofs = [], nearest = [] }, prove) {
  const line = (/** @type {string} */ label, /** @type {import("../dom.js").Content} */ content) =>
    h("div", {}, ui.muted(`${label} `), content);
  return [
    h(
      "div",
      { class: "card padded stack" },
      h("p", {}, message),
      rests_on?.map((sentence) => line("It would rest on", ui.provable(sentence))),
      rule && line("The rule", code(rule)),
      guard && goal(guard, false),
      proofs.length > 0
        ? [ui.muted("because of"), ...proofs.map(prove)]
        : matched.map((fact) => line("because of", ui.provable(fact))),
    ),
    nogood && sides("It lost to what is more firmly known", nogood, prove),
    ...nearest.map(nearMiss),
  ];
}

/**
 * @param {string} sentence
 * @param {boolean} holds
 */
const goal = (sentence, holds) =>
  h(
    "ul",
    { class: "changes" },
    h(
      "li",
      { class: holds ? "added" : "removed" },
      h("span", { class: "sign" }, holds ? "✓" : "✗"),
      ui.provable(sentence),
      !holds && ui.muted("fails"),
    ),
  );

/** @param {NearMiss} miss */
const nearMiss = ({ rule, rule_name, matched = [], failed }) =>
  h(
    "div",
    { class: "card padded stack" },
    h("div", {}, ui.muted("Could follow by "), rule_name && h("strong", {}, `${rule_name} `), code(unnamed(rule))),
    h(
      "div",
      {},
      matched.map((fact) => goal(fact, true)),
      goal(failed, false),
    ),
  );

/**
 * @param {string} title
 * @param {ExplainedClash} clash
 * @param {Prover} prove
 */
const sides = (title, { kind, members, proofs = [] }, prove) =>
  h(
    "div",
    { class: "card padded stack" },
    ui.row(h("h3", {}, title), ui.badge(kind, "warn")),
    proofs.length > 0 ? proofs.map(prove) : members.map((member) => h("div", {}, ui.provable(member))),
  );
