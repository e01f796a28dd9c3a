// All that the console shows is in the address, after the #, so every state is a link and Back works.

/** @typedef {Record<string, string | number | undefined>} Changes */

/**
 * Where a page reads.
 * @typedef {object} Place
 * @property {string} shard In a view, the leaf to read inside, if any.
 * @property {string} view
 * @property {boolean} partitioned Whether the view is. Such a one is read and written whole.
 * @property {string} context
 * @property {string} at A moment, or empty for now.
 */

/**
 * What a page is given.
 * @typedef {object} Visit
 * @property {URLSearchParams} params
 * @property {Place} place
 * @property {AbortSignal} signal Ends when the visitor goes elsewhere.
 */

const placeParams = ["shard", "view", "context", "at"];

export function current() {
  const [page = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { page, params: new URLSearchParams(query.join("?")) };
}

/**
 * The address of a page, in the same place unless the changes say otherwise.
 * @param {string} page
 * @param {Changes} [changes]
 */
export function link(page, changes = {}) {
  const kept = [...current().params].filter(([name]) => placeParams.includes(name));
  return address(page, new URLSearchParams(kept), changes);
}

/**
 * The address of the log, from one write back.
 * @param {string | undefined} shard Given in a view, which has no log of its own.
 * @param {number} revision
 */
export const logLink = (shard, revision) => link("history", { until: revision, at: "", ...(shard && { shard, view: "" }) });

/**
 * The address of this page, with some of its state changed.
 * @param {Changes} changes
 */
export function amend(changes) {
  const { page, params } = current();
  return address(page, params, changes);
}

/**
 * @param {string} page
 * @param {URLSearchParams} params
 * @param {Changes} changes
 */
function address(page, params, changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined || value === "") params.delete(name);
    else params.set(name, String(value));
  }
  return params.size > 0 ? `#/${page}?${params}` : `#/${page}`;
}

/**
 * Goes to an address, and shows it afresh if it is this one.
 * @param {string} to
 */
export function go(to) {
  if (to === location.hash) refresh();
  else location.hash = to;
}

export function refresh() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}
