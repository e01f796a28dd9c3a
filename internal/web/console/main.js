// Shows the page that the address names, inside the frame.

import { fill, h } from "./dom.js";
import { frame, signInForm } from "./frame.js";
import { defaultShard, isPartitioned } from "./names.js";
import { ask } from "./pages/ask.js";
import { clashes } from "./pages/clashes.js";
import { cluster } from "./pages/cluster.js";
import { explore } from "./pages/explore.js";
import { history } from "./pages/history.js";
import { load } from "./pages/load.js";
import { whatIf } from "./pages/whatif.js";
import { why } from "./pages/why.js";
import { current, link } from "./route.js";
import { empty, linkButton, row } from "./widgets.js";

/** @import { Content } from "./dom.js" */
/** @import { Visit } from "./route.js" */

/** @type {{ name: string, title: string, show: (visit: Visit) => Content }[]} */
const pages = [
  { name: "", title: "Cluster", show: cluster },
  { name: "explore", title: "Explore", show: explore },
  { name: "ask", title: "Ask", show: ask },
  { name: "why", title: "Why", show: why },
  { name: "whatif", title: "What if", show: whatIf },
  { name: "clashes", title: "Disagreements", show: clashes },
  { name: "history", title: "History", show: history },
  { name: "load", title: "Bring data", show: load },
];

const main = h("main", { tabindex: -1 });
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const { page: name, params } = current();
  const view = params.get("view") ?? "";
  const shard = params.get("shard") ?? (view ? "" : await defaultShard(signal));
  const partitioned = view !== "" && (await isPartitioned(view, signal));
  if (signal.aborted) return;

  const place = { shard, view, partitioned, context: params.get("context") ?? "", at: params.get("at") ?? "" };
  const visit = { params, signal, place };
  const page = pages.find((candidate) => candidate.name === name);
  const focused = document.activeElement?.id;
  document.title = `${page?.title ?? "Not found"} · tenet`;
  fill(main, page ? page.show(visit) : empty("There is no such page", row(linkButton("Go to the cluster", link("")))));
  fill(document.body, frame(pages, name, visit), main);
  ((focused && document.getElementById(focused)) || main.querySelector("textarea") || main).focus({ preventScroll: true });
}

addEventListener("hashchange", show);
addEventListener("signedout", () => {
  leaving.abort();
  fill(document.body, signInForm());
  document.querySelector("input")?.focus();
});
await show();
