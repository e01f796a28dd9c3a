// The names of the cluster's shards, views and predicates, as far as this user may learn them.

import { get, post, scope, shardPath, viewPath } from "./api.js";
import { parse, predicate, ruleParts, symbol } from "./sentence.js";

/** @import { Place } from "./route.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Placed, Profile, RuleCost, ViewStatus } from "./wire.js" */

/**
 * What was last listed, which the frame offers while it asks again.
 * @type {{ shards: string[], views: string[] }}
 */
export const known = { shards: [], views: [] };

/**
 * A role may be allowed to read shards and not to list them, so each list can fail by itself.
 * @param {AbortSignal} signal
 */
export async function listNames(signal) {
  /** @type {[PromiseSettledResult<{ shards: string[] }>, PromiseSettledResult<{ views: string[] }>]} */
  const [shards, views] = await Promise.allSettled([get("shards/list", signal), get("views/list", signal)]);
  if (shards.status === "fulfilled") known.shards = shards.value.shards;
  if (views.status === "fulfilled") known.views = views.value.views;
  return { shards, views };
}

let listed = false;

/** @param {AbortSignal} signal */
export async function defaultShard(signal) {
  if (!listed) await listNames(signal);
  listed = !signal.aborted;
  return known.shards.includes("main") ? "main" : (known.shards[0] ?? "main");
}

/** @type {Map<string, boolean>} */
const partitioned = new Map();

/**
 * A view that does not answer is asked again next time. Its page shows the failure.
 * @param {string} view
 * @param {AbortSignal} signal
 */
export async function isPartitioned(view, signal) {
  if (!partitioned.has(view)) {
    /** @type {ViewStatus | undefined} */
    const status = await get(`${viewPath(view)}/status`, signal).catch(() => undefined);
    if (status) partitioned.set(view, Boolean(status.common));
  }
  return partitioned.get(view) ?? false;
}

/**
 * @typedef {object} Predicate
 * @property {string} name As it is written in a sentence.
 * @property {string} pattern A goal that asks for all of it.
 * @property {string[]} columns Empty unless they have names.
 * @property {number} facts
 * @property {number} stated
 * @property {boolean} concluded
 * @property {string} shard
 * @property {Placed} [placed] In a partitioned view.
 */

/**
 * @param {Profile} profile
 * @param {string} shard
 * @returns {Predicate[]}
 */
function predicatesOf(profile, shard) {
  const facts = new Map(profile.predicates.map((cost) => [cost.name, cost.facts]));
  const heads = new Set(
    profile.rules.flatMap(({ rule }) => parse(rule).flatMap((form) => ruleParts(form).concludes.map(predicate))),
  );
  return profile.uses
    .filter((use) => !use.denied)
    .map((use) => {
      const named = profile.columns?.[use.name] ?? [];
      const columns = named.length === use.length ? named : [];
      const words = columns.map((column) => column.replace(/[^\p{L}\p{N}]+/gu, "_"));
      const distinct = new Set(words).size === use.length && !words.includes("_");
      const variables = Array.from({ length: use.length }, (_, i) => `?${distinct ? words[i] : ("xyz"[i] ?? `x${i}`)}`);
      const name = symbol(use.name);
      const pattern = `(${[name, ...variables].join(" ")})`;
      const believed = facts.get(use.name) ?? 0;
      // To the server, a table that is only declared is concluded too.
      const concluded = use.concluded && (named.length === 0 || heads.has(name) || believed > use.stated);
      return { name, pattern, columns, shard, facts: believed, stated: use.stated, concluded };
    });
}

/**
 * The predicates that can be asked about in a place, and the rules of its shards.
 * @param {Place} place
 * @param {AbortSignal} signal
 */
export async function survey(place, signal) {
  /** @type {ViewStatus | undefined} */
  const view = place.view ? await get(`${viewPath(place.view)}/status`, signal) : undefined;
  const leaves = view?.shards ?? [{ shard: place.shard, context: scope(place).context }];
  if (view?.common) leaves.unshift({ shard: view.common });
  const shards = await Promise.all(
    leaves.map(async ({ shard, context }) => {
      /** @type {Profile} */
      const profile = await post(`${shardPath(shard)}/profile`, { top: 5000, context }, signal);
      return { predicates: predicatesOf(profile, shard), rules: profile.rules.map((rule) => ({ ...rule, shard })) };
    }),
  );
  if (view?.common) return { ...asOne(shards, await post(`${viewPath(place.view)}/explain`, {}, signal)), boundary: undefined };
  const boundary = view?.boundary?.map(symbol);
  const predicates = shards.flatMap((shard) => shard.predicates);
  return { predicates, rules: shards.flatMap((shard) => shard.rules), boundary };
}

/**
 * Adds up the shards of a partitioned view. Each has the rules, and a copy of what is common.
 * @param {{ predicates: Predicate[], rules: (RuleCost & { shard: string })[] }[]} shards The common one first.
 * @param {{ predicates: Placed[] }} explained
 */
function asOne(shards, explained) {
  const places = new Map(explained.predicates.map((placed) => [symbol(placed.predicate), placed]));
  const sum = (/** @type {number[]} */ counts) => counts.reduce((a, b) => a + b, 0);
  const copies = Map.groupBy(
    shards.flatMap((shard) => shard.predicates),
    ({ name }) => name,
  );
  const predicates = [...copies].flatMap(([name, [first, ...rest]]) => {
    const placed = places.get(name);
    if (!first || !placed) return [];
    const all = placed.place === "local" ? [first, ...rest] : [first];
    const { pattern, columns } = [first, ...rest].find((p) => p.columns.length > 0) ?? first;
    const [facts, stated] = [sum(all.map((p) => p.facts)), sum(all.map((p) => p.stated))];
    return { ...first, pattern, columns, placed, facts, stated, shard: "" };
  });
  const runs = Map.groupBy(
    shards.flatMap((shard) => shard.rules),
    ({ rule }) => rule,
  );
  const rules = (shards[0]?.rules ?? []).map((rule) => {
    const all = runs.get(rule.rule) ?? [];
    return { ...rule, steps: sum(all.map((r) => r.steps)), firings: sum(all.map((r) => r.firings)) };
  });
  return { predicates, rules: rules.sort((a, b) => b.steps - a.steps) };
}

/**
 * Gives editors a place's predicates, and returns them. A page works without them, so a failure gives none.
 * @param {Place} place
 * @param {AbortSignal} signal
 * @param {...Editor} editors
 */
export async function complete(place, signal, ...editors) {
  const { predicates = [], boundary } = await survey(place, signal).catch(() => ({ predicates: undefined, boundary: undefined }));
  const visible = predicates.filter(({ name, shard }) => !boundary || boundary.includes(name) || shard === place.shard);
  const distinct = [
    ...new Map(visible.map((p) => [p.name, visible.find((q) => q.name === p.name && q.columns.length > 0) ?? p])).values(),
  ];
  for (const editor of editors) editor.predicates = distinct;
  return distinct;
}
