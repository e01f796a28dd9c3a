import { Failure, get, shardPath, viewPath } from "../api.js";
import { h } from "../dom.js";
import { known, listNames } from "../names.js";
import { code } from "../sentence.js";
import { badge, empty, failure, heading, linkButton, muted, notice, row, section, settle, table } from "../widgets.js";
import { bytes, counted, revisions } from "../words.js";

/** @import { Visit } from "../route.js" */
/** @import { Member, ShardStatus, ViewStatus } from "../wire.js" */

const refreshEvery = 3000;

/** @param {Visit} visit */
export function cluster(visit) {
  const region = h("div", { class: "stack" });
  const update = async () => {
    // Drawing again would take the keyboard's place away.
    if (!region.contains(document.activeElement)) await settle(region, () => overview(visit));
    setTimeout(() => visit.signal.aborted || update(), refreshEvery);
  };
  void update();
  return [heading("Cluster", "Shards, the views that join them, and what they are doing now."), region];
}

/**
 * @template Status
 * @param {string[]} names
 * @param {(name: string) => string} path
 * @param {AbortSignal} signal
 * @returns {Promise<{ name: string, status?: Status, error?: Failure }[]>}
 */
const statuses = (names, path, signal) =>
  Promise.all(
    names.map(async (name) => {
      try {
        return { name, status: await get(`${path(name)}/status`, signal) };
      } catch (error) {
        if (error instanceof Failure && error.code !== "lost" && error.status !== 401) return { name, error };
        throw error;
      }
    }),
  );

/** @param {Visit} visit */
async function overview({ place, signal }) {
  const listed = await listNames(signal);
  /** @type {Awaited<ReturnType<typeof statuses<ViewStatus>>>} */
  const views = await statuses(known.views, viewPath, signal);
  if (listed.shards.status === "rejected") {
    const leaves = views.flatMap(({ status }) => status?.shards.map((leaf) => leaf.shard) ?? []);
    known.shards = [...new Set([...known.shards, ...leaves, place.shard])].filter(Boolean).sort();
  }
  /** @type {Awaited<ReturnType<typeof statuses<ShardStatus>>>} */
  const shards = await statuses(known.shards, shardPath, signal);
  const running = shards.flatMap(({ name, status }) =>
    (status?.running ?? []).map((r) => [name, r.kind, r.age, h("code", {}, r.id)]),
  );
  const spread = views.flatMap(({ name, status }) => (status?.common ? { name, status } : []));
  const parts = new Set(spread.flatMap(({ status }) => [status.common, ...status.shards.map(({ shard }) => shard)]));
  const [plainShards, plainViews] = [
    shards.filter(({ name }) => !parts.has(name)),
    views.filter(({ status }) => !status?.common),
  ];
  const unlisted =
    listed.shards.status === "rejected" &&
    muted("This login may not list the shards, so there may be others. Name one in the menu above.");
  return [
    shards.length > 0 && shards.every(({ status }) => status?.counts.premises === 0) && welcome(),
    spread.length > 0 &&
      section(
        "Partitioned views",
        spread.map(({ name, status }) => partitionedView(name, status, shards)),
      ),
    (plainShards.length > 0 || spread.length === 0) &&
      section(
        "Shards",
        shards.length > 0 ? shardTable(plainShards) : empty("No shard has started", "Start one with ", code("tenet dev"), "."),
        unlisted,
      ),
    (plainViews.length > 0 || spread.length === 0) &&
      section("Views", listed.views.status === "rejected" ? failure(listed.views.reason) : viewTable(plainViews)),
    section(
      "Running",
      running.length > 0 ? table(["Shard", "Kind", "Age", "Id, for tenet cancel"], running) : muted("No request is running."),
    ),
  ];
}

const welcome = () =>
  notice(
    "accent",
    "Nothing is stated yet",
    h("p", {}, "Drop in a table or a rule file, or write a first fact and see what follows from it."),
    row(linkButton("Bring data", "#/load"), linkButton("Write a fact", "#/whatif")),
  );

/** @param {Failure | undefined} error */
const unanswered = (error) =>
  h("span", { title: error?.message }, badge(error?.code === "forbidden" ? "not yours to see" : "no answer", "bad"));

/**
 * @param {string} where
 * @param {number | undefined} n
 */
const doubts = (where, n) => (n ? h("a", { href: `#/clashes?${where}` }, badge(counted(n, "doubt"), "warn")) : muted("none"));

/** @param {{ name: string, status?: ShardStatus, error?: Failure }[]} shards */
function shardTable(shards) {
  const rows = shards.map(({ name, status, error }) => {
    const title = h("a", { href: `#/explore?shard=${name}` }, h("strong", {}, name));
    if (!status) return [title, unanswered(error)];
    const up = status.replicas.filter((replica) => replica.reachable || replica.leader).length;
    const health = up < status.replicas.length ? badge("degraded", "warn") : badge("serving", "good");
    return [
      title,
      status.leader ? health : badge("electing", "bad"),
      status.leader && `replica ${status.leader}`,
      `${up} of ${status.replicas.length}`,
      doubts(`shard=${name}`, status.counts.doubts),
      status.revision,
      status.counts.premises,
      status.counts.facts,
      h("div", { class: "numeric" }, bytes(status.memory.heap_bytes)),
    ];
  });
  return table(
    [
      "Shard",
      "State",
      "Leader",
      "Replicas up",
      "Doubts",
      "Revision",
      "Premises",
      "Facts",
      h("div", { class: "numeric" }, "Memory"),
    ],
    rows,
  );
}

/**
 * @param {string} name
 * @param {ViewStatus} status
 * @param {{ name: string, status?: ShardStatus, error?: Failure }[]} shards
 */
function partitionedView(name, { common, keys = {}, partitions, stalled }, shards) {
  const { members = [], move } = partitions ?? {};
  const own = shards.filter((shard) => shard.name === common || members.some((member) => member.shard === shard.name));
  const troubled = members.filter(({ reachable, problem }) => !reachable || problem);
  const keyed = Object.entries(keys).map(([predicate, position]) => `${predicate}:${position}`);
  const health =
    (stalled && badge("stalled", "bad")) || (troubled.length > 0 ? badge("degraded", "warn") : badge("serving", "good"));
  const share = (/** @type {Member} */ { shard, slots }) => badge(`${shard}: ${counted(slots, "slot")}`);
  return h(
    "article",
    { class: "stack" },
    row(
      h("a", { href: `#/explore?view=${name}` }, h("h3", {}, name)),
      health,
      muted(`${counted(members.length, "member")} under the rules of ${common}, keyed by ${keyed.join(", ")}`),
    ),
    stalled && notice("bad", "It is stalled", h("p", {}, stalled.message)),
    troubled.map(({ shard, problem }) => notice("warn", `The keys of ${shard} cannot be read`, problem && h("p", {}, problem))),
    move &&
      row(
        h("progress", { value: move.slots_copied, max: move.slots, "aria-label": "Slots copied" }),
        `Moving ${counted(move.slots, "slot")}: ${move.phase}`,
        move.waiting_for && badge(`waiting for ${move.waiting_for.join(", ")}`, "warn"),
      ),
    row(members.map(share)),
    shardTable(own),
  );
}

/** @param {{ name: string, status?: ViewStatus, error?: Failure }[]} views */
function viewTable(views) {
  if (views.length === 0)
    return muted("There is none. A view answers across shards: make one with ", code("tenet view create"), ".");
  const rows = views.map(({ name, status, error }) => {
    const title = h("a", { href: `#/explore?view=${name}` }, h("strong", {}, name));
    if (!status) return [title, unanswered(error)];
    const health = status.satisfiable ? badge("following", "good") : badge("not satisfiable", "warn");
    return [
      title,
      status.stalled ? [badge("stalled", "bad"), " ", status.stalled.message] : health,
      revisions(status.revisions).replaceAll(",", ", "),
      status.boundary?.join(", "),
      doubts(`view=${name}`, status.doubts),
      status.facts,
    ];
  });
  return table(["View", "State", "Shards", "Boundary", "Doubts", "Facts"], rows);
}
