// What surrounds every page: the navigation, the choice of place and moment, and whether the server is there.

import { Failure, get, login, placePath, signIn, signOut } from "./api.js";
import { fill, h } from "./dom.js";
import { known, listNames } from "./names.js";
import { amend, go, link, refresh } from "./route.js";
import { badge, button, field, form, muted, notice, submit, textInput } from "./widgets.js";
import { number, revisions } from "./words.js";

/** @import { Place, Visit } from "./route.js" */
/** @import { ShardStatus, ViewStatus } from "./wire.js" */

const pulseEvery = 3000;
const themeKey = "tenet.theme";

document.documentElement.dataset.theme = localStorage.getItem(themeKey) ?? "";

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  localStorage.setItem(themeKey, dataset.theme);
}

const brand = () =>
  h("a", { class: "brand", href: "#/" }, h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), "tenet");

/**
 * @param {{ name: string, title: string }[]} pages
 * @param {string} shown
 * @param {Visit} visit
 */
export function frame(pages, shown, { place, signal }) {
  const links = pages.map(({ name, title }) =>
    h(
      "a",
      { href: link(name), "aria-current": name === shown && "page", onclick: () => link(name) === location.hash && refresh() },
      title,
    ),
  );
  const leave = () => {
    signOut();
    location.reload();
  };
  const settings = [button("Light / dark", switchTheme), login() && button(`Sign out ${login()?.user}`, leave)];
  const past =
    place.at &&
    h(
      "div",
      { class: "banner warn" },
      `You are reading the past, as of ${place.at}. `,
      h("a", { href: amend({ at: "", cursor: "", page: "" }) }, "Return to now"),
    );
  const [pulse, outage] = [h("span", { class: "pulse", role: "status" }), h("div")];
  void feelPulse(place, pulse, outage, signal);
  return [
    h(
      "aside",
      { class: "side" },
      brand(),
      h("nav", { class: "pages", "aria-label": "Pages" }, links),
      h("div", { class: "settings" }, settings),
    ),
    h("div", { class: "top" }, placeForm(place, pulse, signal), past, outage),
  ];
}

/**
 * @param {Place} place
 * @param {HTMLElement} pulse
 * @param {AbortSignal} signal
 */
function placeForm(place, pulse, signal) {
  const where = h("select", { id: "place" });
  const chosen = place.view ? `view:${place.view}` : `shard:${place.shard}`;
  const group = (/** @type {string} */ kind, /** @type {string} */ label, /** @type {string[]} */ names) => {
    const options = [...new Set(names)]
      .filter(Boolean)
      .map((name) => h("option", { value: `${kind}:${name}`, selected: `${kind}:${name}` === chosen }, name));
    return options.length > 0 && h("optgroup", { label }, options);
  };
  const offer = () =>
    fill(
      where,
      group("shard", "Shards", [...known.shards, place.shard]),
      group("view", "Views", [...known.views, place.view]),
      h("option", { value: "other" }, "Another shard…"),
    );
  offer();
  void listNames(signal).then(() => document.activeElement === where || offer());

  const fresh = { cursor: "", page: "" };
  where.addEventListener("change", () => {
    const [kind = "", name = prompt("The name of the shard") ?? ""] = where.value.split(":");
    go(
      amend({
        ...fresh,
        context: "",
        at: "",
        shard: kind === "view" ? "" : name || place.shard,
        view: kind === "view" ? name : "",
      }),
    );
  });
  const [context, at] = [textInput("context", place.context, "CxUniverse"), textInput("at", place.at, "now")];
  at.title = "A revision, a date or time, or how long ago: 12, 2026-03-01, 2h";
  const apply = () => go(amend({ ...fresh, context: context.value.trim(), at: at.value.trim() }));
  const fields = [field(place.view ? "View" : "Shard", where), !place.view && field("Context", context), field("As of", at)];
  return form("", apply, fields, pulse, h("button", { hidden: true }));
}

/**
 * Keeps asking for the place's status, so that a page that is left open cannot go stale unseen.
 * @param {Place} place
 * @param {HTMLElement} pulse
 * @param {HTMLElement} outage
 * @param {AbortSignal} signal
 */
async function feelPulse(place, pulse, outage, signal) {
  const patience = 15000;
  try {
    /** @type {ShardStatus | ViewStatus} */
    const status = await get(`${placePath(place)}/status`, AbortSignal.any([signal, AbortSignal.timeout(patience)]));
    if ("revisions" in status)
      fill(pulse, status.stalled ? badge("stalled", "bad") : badge(revisions(status.revisions).replaceAll(",", " · "), "good"));
    else fill(pulse, status.leader ? badge(`revision ${number(status.revision)}`, "good") : badge("electing a leader", "warn"));
    fill(outage);
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof Failure && error.status === 401) dispatchEvent(new Event("signedout"));
    const lost = !(error instanceof Failure) || ["lost", "unavailable"].includes(error.code);
    fill(pulse, lost ? badge("no connection", "bad") : badge(error.code));
    fill(
      outage,
      lost &&
        h("div", { class: "banner bad", role: "alert" }, "The server cannot be reached. What is shown below may be out of date."),
    );
  }
  setTimeout(() => signal.aborted || feelPulse(place, pulse, outage, signal), pulseEvery);
}

export function signInForm() {
  const refused = login() && notice("bad", "NATS did not accept that login");
  const user = h("input", { id: "user", autocomplete: "username", value: login()?.user });
  const secret = h("input", { id: "password", type: "password", autocomplete: "current-password", required: true });
  const inbox = textInput("inbox", "", "_INBOX_ and the user's name");
  const enter = () => {
    signIn(user.value.trim(), secret.value, inbox.value.trim());
    refresh();
  };
  return form(
    "signin stack card padded",
    enter,
    brand(),
    muted("Sign in as a NATS user. For a token, leave the user empty."),
    refused,
    field("User", user),
    field("Password or token", secret),
    h("details", {}, h("summary", { class: "muted" }, "More"), field("Inbox prefix", inbox)),
    submit("Sign in"),
  );
}
