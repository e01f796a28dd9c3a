import { newID, post, shardPath, viewPath } from "../api.js";
import { fill, h } from "../dom.js";
import { amend } from "../route.js";
import { code } from "../sentence.js";
import * as ui from "../widgets.js";
import { bytes, counted, number } from "../words.js";
import { offer, outcome, viewOutcome } from "./whatif.js";

/** @import { Visit } from "../route.js" */
/** @import { FileReading, Preview } from "../wire.js" */

/** @param {Visit} visit */
export function load({ place, signal }) {
  const heading = ui.heading("Bring data", "See how a table or a rule file is read, and what follows from it. Then load it.");
  if (place.at)
    return [heading, ui.empty("The past cannot be changed", ui.row(ui.linkButton("Return to now", amend({ at: "" }))))];
  if (place.view && !place.partitioned) return [heading, ui.empty("Data goes to a shard", "Choose one in the menu above.")];

  const picker = h("input", { type: "file", accept: ".kb,.csv,.tsv,.txt,.json,.jsonl,.ndjson,.yaml,.yml" });
  const title = h("strong", {}, "Drop a file here, or choose one");
  const zone = h(
    "label",
    { class: "drop" },
    picker,
    title,
    ui.muted("CSV, TSV, JSON or YAML with a fact in each row, or a .kb file"),
  );
  const predicate = ui.textInput("predicate", "");
  const source = ui.textInput("source", "", "None");
  const options = ui.textInput("options", "", "--no-header --types id=symbol");
  const predicateField = ui.field("Predicate", predicate);
  const result = h("div", { class: "stack" });

  /** @type {File | undefined} */
  let file;
  let reading = new AbortController();
  const preview = () => {
    reading.abort();
    reading = new AbortController();
    const fields = flags(options.value);
    if (!file) return;
    const given = { name: file.name, predicate: predicate.value, source: source.value, context: place.context };
    for (const [name, value] of Object.entries(given)) if (value.trim()) fields.set(name, value.trim());
    const chosen = file;
    const [name, show] = place.partitioned ? [place.view, reviewSpread] : [place.shard, review];
    void ui.settle(result, () => show(name, chosen, fields, AbortSignal.any([signal, reading.signal])));
  };
  const choose = (/** @type {File | undefined} */ next) => {
    if (!next) return;
    file = next;
    fill(title, `${file.name}, ${bytes(file.size)}`);
    predicateField.hidden = file.name.toLowerCase().endsWith(".kb");
    predicate.value = predicateField.hidden ? "" : file.name.replace(/\.[^.]*$/, "");
    form.hidden = false;
    preview();
  };
  const form = ui.form(
    "row fields",
    preview,
    predicateField,
    ui.field("Source", source),
    ui.field("Flags, as for tenet load", options),
    h("button", { type: "submit" }, "Read again"),
  );
  form.hidden = true;
  // What can be loaded must be what is written.
  form.addEventListener("input", () => fill(result, ui.muted("Read the file again to see what this would do.")));
  picker.addEventListener("change", () => choose(picker.files?.[0]));
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    choose(event.dataTransfer?.files[0]);
  });
  return [heading, zone, form, result];
}

/**
 * Turns flags into parameters, so that the remedy in an error can be typed as it stands.
 * @param {string} text
 */
function flags(text) {
  const fields = new URLSearchParams();
  for (const [, name = "", value = "true"] of text.matchAll(/-*([^\s=]+)(?:(?:=|\s+)(?!--)('[^']*'|"[^"]*"|\S+))?/g))
    fields.append(name, value.replace(/^(['"])(.*)\1$/, "$2"));
  return fields;
}

/**
 * @param {string} shard
 * @param {File} file
 * @param {URLSearchParams} fields
 * @param {AbortSignal} signal
 */
async function review(shard, file, fields, signal) {
  const path = `${shardPath(shard)}/load?${fields}`;
  /** @type {Preview & { file: FileReading }} */
  const preview = await post(`${path}&preview=true`, file, signal);
  const id = newID();
  const apply = (/** @type {string} */ note) =>
    post(`${path}&${new URLSearchParams({ id, note, if_revision: String(preview.revision) })}`, file);
  return [howRead(preview.file), ...(await outcome(shard, preview, signal)), ...offer(shard, apply, null, ["Load", "Loaded"])];
}

/**
 * The same for a partitioned view, where no one revision can guard the write, and a large file has no preview.
 * @param {string} view
 * @param {File} file
 * @param {URLSearchParams} fields
 * @param {AbortSignal} signal
 */
async function reviewSpread(view, file, fields, signal) {
  const path = `${viewPath(view)}/load?${fields}`;
  /** @type {Preview & { file: FileReading }} */
  const preview = await post(`${path}&preview=true`, file, signal);
  const id = newID();
  const apply = (/** @type {string} */ note) => post(`${path}&${new URLSearchParams({ id, note })}`, file);
  return [
    howRead(preview.file),
    "added_count" in preview && viewOutcome(view, preview),
    ...offer(view, apply, null, ["Load", "Loaded"]),
  ].flat();
}

/** @param {FileReading} file */
function howRead({ sentences, columns, sample, notes = [] }) {
  const kinds = columns?.map(({ name, type }, i) => h("span", { class: "chip" }, name || `column ${i + 1}`, " ", ui.muted(type)));
  return ui.section(
    `Read as ${counted(sentences, columns ? "fact" : "sentence")}`,
    notes.map((note) => ui.notice("warn", "Note", h("p", {}, note))),
    h(
      "div",
      { class: "card padded stack" },
      kinds && ui.row(kinds),
      h(
        "div",
        {},
        sample.map((sentence) => h("div", {}, code(sentence))),
        sentences > sample.length && ui.muted(`and ${number(sentences - sample.length)} more`),
      ),
    ),
  );
}
