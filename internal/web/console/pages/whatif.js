import { get, newID, post, shardPath, viewPath } from "../api.js";
import { beliefChanges } from "../changes.js";
import { h } from "../dom.js";
import { Editor } from "../editor.js";
import { complete } from "../names.js";
import { amend, go, link } from "../route.js";
import { parse } from "../sentence.js";
import * as ui from "../widgets.js";
import { counted, number, revisions } from "../words.js";

/** @import { Content } from "../dom.js" */
/** @import { Visit } from "../route.js" */
/** @import { Changes, Preview, ViewStatus, Warning } from "../wire.js" */

/** @param {Visit} visit */
export function whatIf({ params, place, signal }) {
  const heading = ui.heading(
    "What if",
    "Add or drop facts and rules, and see what would follow. Nothing is stored until you apply it.",
  );
  if (place.at)
    return [heading, ui.empty("The past cannot be changed", ui.row(ui.linkButton("Return to now", amend({ at: "" }))))];

  const add = new Editor({ name: "add", label: "Add", value: params.get("add") ?? "", placeholder: "(down Rack2)" });
  const drop = new Editor({ name: "drop", label: "Drop", value: params.get("drop") ?? "", placeholder: "(down Rack1)" });
  const source = ui.textInput("source", params.get("source"), "Any, or none");
  void complete(place, signal, add, drop);
  /** @type {Promise<ViewStatus> | undefined} */
  const view = place.view && !place.partitioned ? get(`${viewPath(place.view)}/status`, signal) : undefined;
  const on = h("select", { id: "on" });
  const leaf = async () => {
    const leaves = (await view)?.shards ?? [{ shard: place.shard, context: place.context }];
    const chosen = leaves.find(({ shard }) => shard === params.get("on")) ?? leaves[0] ?? place;
    on.replaceChildren(...leaves.map(({ shard }) => h("option", { selected: shard === chosen.shard }, shard)));
    return chosen;
  };

  const preview = async () => {
    const { shard, context } = await leaf();
    const write = {
      text: add.value,
      retract: parse(drop.value).map(({ text }) => text),
      context: context || undefined,
      source: source.value || undefined,
    };
    if (parse(write.text).length + write.retract.length === 0) {
      return ui.empty("Try a change", "Write a fact or a rule under Add, or one that is stated under Drop.");
    }
    const discard = ui.linkButton("Throw away", link("whatif"));
    return place.partitioned ? partitionedEffect(place.view, write, signal, discard) : effect(shard, write, signal, discard);
  };
  const failed = (/** @type {unknown} */ error) => {
    // A place in an error could be in either text.
    if (!add.value || !drop.value) (add.value ? add : drop).mark(error);
    return ui.failure(error);
  };
  const run = () =>
    go(
      link("whatif", { add: add.value.trimEnd(), drop: drop.value.trimEnd(), source: source.value.trim(), on: view && on.value }),
    );
  const labelled = (/** @type {string} */ label, /** @type {Editor} */ editor) =>
    h("div", { class: "field" }, h("span", {}, label), editor.element);
  const result = ui.later(preview, failed);
  const form = ui.form(
    "stack",
    run,
    h("div", { class: "columns" }, labelled("Add", add), labelled("Drop", drop)),
    h("div", { class: "row fields" }, view && ui.field("On the shard", on), ui.field("Source", source), ui.submit("Preview")),
  );
  // What can be applied must be what is written.
  form.addEventListener("input", () => result.replaceChildren(ui.muted("Preview again to see what this would do.")));
  return [heading, form, result];
}

/**
 * Previews a write, and offers to make it if the shard has not changed since.
 * @param {string} shard
 * @param {object} write
 * @param {AbortSignal} signal
 * @param {Content} otherwise
 */
export async function effect(shard, write, signal, otherwise) {
  /** @type {Preview} */
  const preview = await post(`${shardPath(shard)}/preview`, { ...write, plan: true }, signal);
  const id = newID();
  const apply = (/** @type {string} */ note) =>
    post(`${shardPath(shard)}/write`, { ...write, id, note: note || undefined, if_revision: preview.revision });
  return [...(await outcome(shard, preview, signal)), ...offer(shard, apply, otherwise)];
}

/**
 * The same for a partitioned view, where no one revision can guard the write.
 * @param {string} view
 * @param {object} write
 * @param {AbortSignal} signal
 * @param {Content} otherwise
 */
async function partitionedEffect(view, write, signal, otherwise) {
  /** @type {Changes & { warnings?: Warning[] }} */
  const preview = await post(`${viewPath(view)}/preview`, { writes: { [view]: write } }, signal);
  const id = newID();
  const apply = (/** @type {string} */ note) => post(`${viewPath(view)}/write`, { ...write, id, note: note || undefined });
  return [...viewOutcome(view, preview), ...offer(view, apply, otherwise)];
}

/**
 * What a previewed write does to a partitioned view.
 * @param {string} view
 * @param {Changes & { warnings?: Warning[] }} preview
 */
export const viewOutcome = (view, preview) => [
  slips(preview.warnings),
  ui.section(`In the view ${view}: ${summary(preview)}`, beliefChanges(preview)),
];

/**
 * A doubt is shown among the changes.
 * @param {Warning[] | undefined} warnings
 */
const slips = (warnings) => ui.warnings(warnings?.filter(({ kind }) => kind !== "doubt"));

/**
 * What a previewed write does to its shard, and to the views over that.
 * @param {string} shard
 * @param {Preview} preview
 * @param {AbortSignal} signal
 */
export async function outcome(shard, preview, signal) {
  const views = await viewEffects(shard, preview.plan.draft, signal).catch((error) => {
    signal.throwIfAborted();
    return ui.section("The views over it could not be listed", ui.failure(error));
  });
  return [
    slips(preview.warnings),
    preview.absent > 0 &&
      ui.notice("warn", `${counted(preview.absent, "sentence")} to drop ${preview.absent === 1 ? "is" : "are"} not stated here`),
    ui.section(`On ${shard}: ${summary(preview)}`, beliefChanges(preview)),
    views,
  ];
}

/**
 * @param {string} name Of the shard or the view.
 * @param {(note: string) => Promise<{ revision: number, revisions?: Record<string, number> }>} apply
 * @param {Content} otherwise
 * @param {[act: string, done: string]} [words]
 */
export function offer(name, apply, otherwise, [act, done] = ["Apply", "Applied"]) {
  const note = ui.textInput("note", "", "Why, for the log");
  const result = h("div", { class: "stack" });
  const applied = async () => {
    const reply = await apply(note.value.trim());
    form.remove();
    return ui.notice(
      "good",
      `${done}: ${name} is at ${reply.revisions ? revisions(reply.revisions) : `revision ${number(reply.revision)}`}`,
      ui.row(
        !reply.revisions && ui.linkButton("See the log", `#/history?shard=${name}`),
        ui.linkButton("Explore", link("explore")),
      ),
    );
  };
  const form = ui.form(
    "row fields",
    () => result.ariaBusy || ui.settle(result, applied),
    ui.field("Note", note),
    ui.submit(act),
    otherwise,
  );
  return [form, result];
}

/** @param {Changes} changes */
const summary = (changes) => `${counted(changes.added_count, "belief")} added, ${number(changes.removed_count)} removed`;

/**
 * What a previewed write does to each view over its shard. One that cannot be asked is shown as such.
 * @param {string} shard
 * @param {string} draft
 * @param {AbortSignal} signal
 */
async function viewEffects(shard, draft, signal) {
  /** @type {{ views: string[] }} */
  const { views } = await get("views/list", signal);
  const effects = views.map(async (view) => {
    try {
      /** @type {ViewStatus} */
      const status = await get(`${viewPath(view)}/status`, signal);
      if (!Object.hasOwn(status.revisions, shard)) return null;
      /** @type {Changes} */
      const changes = await post(`${viewPath(view)}/preview`, { writes: { [shard]: { draft } } }, signal);
      return ui.section(`In the view ${view}: ${summary(changes)}`, beliefChanges(changes));
    } catch (error) {
      signal.throwIfAborted();
      return ui.section(`In the view ${view}: not known`, ui.failure(error));
    }
  });
  return Promise.all(effects);
}
