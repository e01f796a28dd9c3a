// Draws a directed graph in layers, from left to right.

import { h, svg } from "./dom.js";

/**
 * @typedef {object} Box
 * @property {string} id
 * @property {string} label
 * @property {string} [note] A second, quieter line.
 * @property {string} [kind] Its classes.
 * @property {string | (() => void)} [opens] A link, or what to do.
 */
/** @typedef {{ from: string, to: string, kind?: string }} Arrow */
/** @typedef {{ box: Box, layer: number, x: number, y: number, width: number, sources: Placed[] }} Placed */

const [letter, padding, height, gapX, gapY, margin, longest] = [7.3, 12, 44, 56, 14, 16, 44];

/** @param {string} text */
const clipped = (text) => ([...text].length > longest ? `${[...text].slice(0, longest - 1).join("")}…` : text);

/**
 * Puts each box to the right of those that point to it, but for arrows that close a cycle.
 * @param {Box[]} boxes
 * @param {Arrow[]} arrows
 */
function layOut(boxes, arrows) {
  /** @type {Map<string, Placed>} */
  const placed = new Map();
  for (const box of boxes) {
    const letters = Math.max(clipped(box.label).length, 0.85 * clipped(box.note ?? "").length);
    placed.set(box.id, { box, layer: -1, x: 0, y: 0, width: letters * letter + 2 * padding, sources: [] });
  }
  for (const { from, to } of arrows) {
    const source = placed.get(from);
    if (source && from !== to) placed.get(to)?.sources.push(source);
  }
  /** @type {Placed[][]} */
  const layers = [];
  const entered = new Set();
  const enter = (/** @type {Placed} */ node) => {
    if (entered.has(node)) return;
    entered.add(node);
    node.sources.forEach(enter);
    node.layer = 1 + Math.max(-1, ...node.sources.map((source) => source.layer));
    layers[node.layer] = [...(layers[node.layer] ?? []), node];
  };
  placed.forEach(enter);

  let x = margin;
  for (const layer of layers) {
    const level = (/** @type {Placed} */ node) => {
      const before = node.sources.filter((source) => source.layer < node.layer);
      return before.reduce((sum, source) => sum + source.y, 0) / Math.max(1, before.length);
    };
    let y = margin;
    for (const node of layer.sort((a, b) => level(a) - level(b))) {
      node.x = x;
      node.y = Math.max(y, level(node));
      y = node.y + height + gapY;
    }
    x += Math.max(...layer.map((node) => node.width)) + gapX;
  }
  return { placed, width: x - gapX + margin, height: Math.max(...[...placed.values()].map(({ y }) => y)) + height + margin };
}

/**
 * @param {Placed} from
 * @param {Placed} to
 */
function curve(from, to) {
  const [x1, y1, x2, y2] = [from.x + from.width, from.y + height / 2, to.x, to.y + height / 2];
  if (from === to) return `M${x1 - 26},${from.y} c0,-16 18,-16 18,0`;
  const bend = Math.max(gapX / 2, (x2 - x1) / 2);
  return `M${x1},${y1} C${x1 + bend},${y1} ${x2 - bend},${y2} ${x2},${y2}`;
}

/** @param {Placed} node */
function drawBox({ box, x, y, width }) {
  const { opens } = box;
  const content = [
    svg("title", {}, box.label),
    svg("rect", { x, y, width, height, rx: 8 }),
    svg("text", { x: x + padding, y: y + (box.note ? 19 : 26) }, clipped(box.label)),
    box.note && svg("text", { x: x + padding, y: y + 35, class: "note" }, clipped(box.note)),
  ];
  const kind = `box ${box.kind ?? ""}`;
  if (typeof opens === "string") return svg("a", { class: kind, href: opens }, content);
  const group = svg("g", { class: kind, role: opens && "button", tabindex: opens && 0, onclick: opens }, content);
  group.addEventListener("keydown", (event) => event.key === "Enter" && opens?.());
  return group;
}

/**
 * @param {string} title
 * @param {Box[]} boxes At least one.
 * @param {Arrow[]} arrows
 */
export function graph(title, boxes, arrows) {
  const layout = layOut(boxes, arrows);
  const lines = arrows.map(({ from, to, kind }) => {
    const [source, target] = [layout.placed.get(from), layout.placed.get(to)];
    return source && target && svg("path", { class: `arrow ${kind ?? ""}`, d: curve(source, target), "marker-end": "url(#tip)" });
  });
  const tip = { id: "tip", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" };
  const picture = svg(
    "svg",
    { width: layout.width, viewBox: `0 0 ${layout.width} ${layout.height}`, role: "group", "aria-label": title },
    svg("marker", tip, svg("path", { d: "M0,0 8,4 0,8z" })),
    lines,
    [...layout.placed.values()].map(drawBox),
  );
  // It shrinks to fit for as long as it can be read, and then scrolls.
  picture.style.minWidth = `${0.75 * layout.width}px`;
  return h("div", { class: "scroll card graph" }, picture);
}
