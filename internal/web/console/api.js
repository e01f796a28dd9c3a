// The public HTTP API, which is all that the console uses.

/** @import { Place } from "./route.js" */
/** @import { WireError } from "./wire.js" */

const loginKey = "tenet.login";

/** A refusal by the service or, with the code "lost", no reply at all. */
export class Failure extends Error {
  /**
   * @param {WireError} error
   * @param {number} status
   */
  constructor(error, status) {
    super(error.message);
    this.code = error.code;
    this.line = error.line ?? 0;
    this.column = error.column ?? 0;
    this.status = status;
  }
}

const lost = () => new Failure({ code: "lost", message: "The server did not answer, so nothing is known about the result." }, 0);

/** @typedef {{ user: string, headers: Record<string, string> }} Login */

/** @returns {Login | null} */
export const login = () => JSON.parse(sessionStorage.getItem(loginKey) ?? "null");

/**
 * Keeps a login for this tab alone.
 * @param {string} user Empty for a token.
 * @param {string} secret
 * @param {string} inbox
 */
export function signIn(user, secret, inbox) {
  const basic = btoa(String.fromCodePoint(...new TextEncoder().encode(`${user}:${secret}`)));
  const headers = { Authorization: user ? `Basic ${basic}` : `Bearer ${secret}`, "Tenet-Inbox-Prefix": inbox };
  sessionStorage.setItem(loginKey, JSON.stringify({ user, headers }));
}

export const signOut = () => sessionStorage.removeItem(loginKey);

/**
 * @param {string} path
 * @param {RequestInit} init
 */
async function send(path, init) {
  // Without the browser's own credentials, a 401 comes to the console and opens no dialog.
  const response = await arrived(fetch(`v1/${path}`, { ...init, headers: login()?.headers, credentials: "omit" }));
  if (response.ok) return response;
  /** @type {{ error?: WireError }} */
  const reply = await response.json().catch(() => ({})); // A proxy's error is not JSON.
  throw reply.error ? new Failure(reply.error, response.status) : lost();
}

/**
 * @template T
 * @param {Promise<T>} transfer
 */
async function arrived(transfer) {
  try {
    return await transfer;
  } catch (error) {
    throw error instanceof DOMException && error.name === "AbortError" ? error : lost();
  }
}

/**
 * @template Reply
 * @param {string} path
 * @param {object | Blob} body
 * @param {AbortSignal} [signal]
 * @returns {Promise<Reply>}
 */
export async function post(path, body, signal) {
  const response = await send(path, { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body), signal });
  return arrived(response.json());
}

/**
 * @template Reply
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<Reply>}
 */
export async function get(path, signal) {
  return arrived((await send(path, { signal })).json());
}

/**
 * @param {string} path
 * @param {AbortSignal} signal
 */
export async function download(path, signal) {
  return arrived((await send(path, { signal })).blob());
}

/**
 * Yields the data of each server-sent event. It never ends but by failing.
 * @template Data
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Data>}
 */
export async function* events(path, signal) {
  const reader = (await send(path, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let pending = ""; reader; ) {
    const { value, done } = await arrived(reader.read());
    if (done) break;
    const lines = (pending + value).split("\n");
    pending = lines.pop() ?? "";
    for (const line of lines.filter((text) => text.startsWith("data: "))) {
      const data = JSON.parse(line.slice("data: ".length));
      if (data.error) throw new Failure(data.error, 200);
      yield data;
    }
  }
  throw lost();
}

/** @param {string} name */
export const shardPath = (name) => `shard/${encodeURIComponent(name)}`;

/** @param {string} name */
export const viewPath = (name) => `view/${encodeURIComponent(name)}`;

/** @param {Place} place */
export const placePath = (place) => (place.view ? viewPath(place.view) : shardPath(place.shard));

/**
 * The fields that say who reads.
 * @param {Place} place
 */
export const scope = (place) => ({
  context: place.context || undefined,
  shard: (place.view && !place.partitioned && place.shard) || undefined,
});

/**
 * @param {Place} place
 * @param {string} verb
 */
export const readPath = (place, verb) => `${placePath(place)}/${place.at ? "past/" : ""}${verb}`;

/**
 * Makes a read in a place, as of its moment.
 * @template Reply
 * @param {Place} place
 * @param {string} verb
 * @param {object} request
 * @param {AbortSignal} signal
 * @returns {Promise<Reply>}
 */
export const read = (place, verb, request, signal) =>
  post(readPath(place, verb), { ...scope(place), at: place.at || undefined, ...request }, signal);

/** @param {Record<string, string | number | boolean | undefined>} fields */
export const queryString = (fields) =>
  new URLSearchParams(Object.entries(fields).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));

/** Names a write, so that sending it again changes nothing. */
export const newID = () => `console-${crypto.getRandomValues(new BigUint64Array(2)).join("-")}`;
