// A proof, as a tree or as a drawn graph. The server cuts a deep proof short, and a cut step is asked about when it is opened.

import { read } from "./api.js";
import { fill, h } from "./dom.js";
import { graph } from "./graph.js";
import { logLink } from "./route.js";
import { code } from "./sentence.js";
import { badge, failure, muted, row, when } from "./widgets.js";
import { counted } from "./words.js";

/** @import { Content } from "./dom.js" */
/** @import { Place } from "./route.js" */
/** @import { Explanation, Premise, Step } from "./wire.js" */

/** How many levels are asked for at a time. */
export const depth = 3;
/** How many of a step's grounds are listed before the rest are asked for. A long chain has thousands. */
const firstGrounds = 25;

/** @typedef {{ id: string, step: Step, grounds: ProofNode[], open: boolean, listed: number }} ProofNode */

let made = 0;

/**
 * @param {Step[]} steps
 * @returns {ProofNode | undefined}
 */
function rootOf(steps) {
  /** @type {ProofNode[]} */
  const nodes = steps.map((step) => ({ id: `step-${made++}`, step, grounds: [], open: !step.cut, listed: firstGrounds }));
  for (const node of nodes) node.grounds = (node.step.from ?? []).flatMap((i) => nodes[i] ?? []);
  return nodes[0];
}

const ways = new Map([
  ["premise", "stated"],
  ["rule", "derived"],
  ["declaration", "by a declaration"],
  ["reading", "by a more specific fact"],
  ["inheritance", "inherited"],
  ["import", "from another shard"],
  ["merge", "one thing under two names"],
]);

/**
 * @param {Premise} premise
 * @param {string | undefined} shard
 */
export const statedBy = ({ source, author, note, time, revision, expires, context }, shard) =>
  [
    source ? ["from ", h("strong", {}, source)] : "stated",
    author && ` by ${author}`,
    context !== "CxUniverse" && ` in ${context}`,
    time && ", ",
    time && (revision ? h("a", { href: logLink(shard, revision) }, when(time)) : when(time)),
    expires && ", ending ",
    expires && when(expires),
    note && `: “${note}”`,
  ].flat();

export class Proof {
  element = h("div", { class: "stack" });
  /** @type {string[]} */
  #shards = [];
  #root;

  /**
   * @param {Step[]} steps
   * @param {{ place: Place, signal: AbortSignal, drawn?: boolean, lenient?: boolean }} options
   */
  constructor(steps, options) {
    this.options = options;
    this.#root = rootOf(steps);
    this.#draw();
  }

  /** @param {Content} [alarm] */
  #draw(alarm) {
    if (!this.#root) return;
    const focused = document.activeElement?.id;
    const picture = this.options.drawn
      ? this.#graph(this.#root)
      : h("ul", { class: "proof" }, this.#branch(this.#root, new Set()));
    const legend =
      this.options.drawn &&
      row(
        this.#shards.map((shard) => h("span", { class: `badge ${this.#hue(shard)}` }, shard)),
        picture?.querySelector(".closed") && muted("Choose a dashed box to open it."),
      );
    fill(this.element, alarm, picture, legend);
    if (focused?.startsWith("step-")) document.getElementById(focused)?.focus();
  }

  /** @param {string | undefined} shard */
  #hue(shard) {
    if (!shard) return "hue0";
    if (!this.#shards.includes(shard)) this.#shards.push(shard);
    return `hue${this.#shards.indexOf(shard) % 6}`;
  }

  /** @param {ProofNode} node */
  async #toggle(node) {
    const { place, signal, lenient } = this.options;
    try {
      if (node.step.cut) {
        const inside = place.view && node.step.shard ? { ...place, shard: node.step.shard } : place;
        /** @type {Explanation} */
        const { proof = [] } = await read(inside, "why", { sentence: node.step.sentence, depth, lenient }, signal);
        const root = rootOf(proof);
        if (!root) return this.#draw(muted("That step is no longer believed. Ask again to see how things stand."));
        Object.assign(node, { step: root.step, grounds: root.grounds });
      }
      node.open = !node.open;
      this.#draw();
    } catch (error) {
      if (!signal.aborted) this.#draw(failure(error));
    }
  }

  /** @param {ProofNode} node */
  #more(node) {
    node.listed *= 4;
    this.#draw();
  }

  /**
   * @param {ProofNode} node
   * @param {Set<ProofNode>} shown A step that is used twice is spelled out once.
   * @returns {HTMLElement}
   */
  #branch(node, shown) {
    const { step, grounds, open, listed } = node;
    const opens = Boolean(step.cut) || grounds.length > 0;
    const again = opens && shown.has(node);
    shown.add(node);
    const toggle = {
      id: node.id,
      type: "button",
      "aria-expanded": String(open),
      "aria-label": `Grounds of ${step.sentence}`,
      onclick: () => this.#toggle(node),
    };
    const detail = (/** @type {Content[]} */ ...content) => h("div", { class: "detail" }, ...content);
    const line = h(
      "div",
      { class: `step ${this.#hue(step.shard)}` },
      opens && !again ? h("button", toggle, open ? "▾" : "▸") : h("span", { class: "dot", "aria-hidden": "true" }, "•"),
      row(
        code(step.sentence),
        step.shard && h("span", { class: "badge" }, step.shard),
        step.strength === "monotonic" && badge("known", "good"),
        again && muted("as above"),
      ),
      !again && [
        step.rule && detail("by ", step.rule_name ? h("strong", { title: step.rule }, step.rule_name) : code(step.rule)),
        !step.rule && step.by !== "premise" && detail(ways.get(step.by) ?? step.by),
        step.checks?.map((check) => detail("since ", code(check))),
        step.stated
          ?.filter((premise) => !step.rule || premise.source || premise.author)
          .map((premise) => detail(step.rule && "a rule ", statedBy(premise, step.shard))),
      ],
    );
    const rest =
      grounds.length > listed &&
      h(
        "li",
        {},
        h("button", { type: "button", onclick: () => this.#more(node) }, `Show more of the ${counted(grounds.length, "ground")}`),
      );
    return h(
      "li",
      {},
      line,
      open &&
        !again &&
        opens &&
        h(
          "ul",
          {},
          grounds.slice(0, listed).map((ground) => this.#branch(ground, shown)),
          rest,
        ),
    );
  }

  /** @param {ProofNode} root */
  #graph(root) {
    /** @type {import("./graph.js").Box[]} */
    const boxes = [];
    /** @type {import("./graph.js").Arrow[]} */
    const arrows = [];
    const visible = new Set([root]);
    for (const node of visible) {
      const { id, step, grounds, open, listed } = node;
      const opens = Boolean(step.cut) || grounds.length > 0;
      const premise = step.by === "premise" ? step.stated?.[0] : undefined;
      const note = [
        step.shard,
        step.rule_name ?? ways.get(step.by),
        premise?.source && `from ${premise.source}`,
        premise?.author && `by ${premise.author}`,
      ];
      const kind = `${this.#hue(step.shard)} ${opens && !open ? "closed" : ""}`;
      boxes.push({
        id,
        label: step.sentence,
        note: note.filter(Boolean).join(" · "),
        kind,
        opens: opens ? () => this.#toggle(node) : undefined,
      });
      for (const ground of open ? grounds.slice(0, listed) : []) {
        visible.add(ground);
        arrows.push({ from: ground.id, to: id });
      }
      if (open && grounds.length > listed) {
        boxes.push({
          id: `${id}-more`,
          label: `${counted(grounds.length - listed, "more ground")}`,
          kind: "plain closed",
          opens: () => this.#more(node),
        });
        arrows.push({ from: `${id}-more`, to: id });
      }
    }
    const picture = graph(`The proof of ${root.step.sentence}`, boxes, arrows);
    // The conclusion is at the right.
    requestAnimationFrame(() =>
      picture.scrollTo(root.grounds.every((node) => node.open || node.step.cut) ? picture.scrollWidth : 0, 0),
    );
    return picture;
  }
}
