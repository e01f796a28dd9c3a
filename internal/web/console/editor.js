// A text area for sentences, with colours, completion, and errors marked in place.
// The colours are a copy of the text that lies exactly behind it.

import { Failure } from "./api.js";
import { fill, h } from "./dom.js";
import { keywords, tokens } from "./sentence.js";

/** @typedef {{ name: string, pattern: string }} Completion A predicate, and a goal that asks for all of it. */

const mostChoices = 8;

export class Editor {
  /** @type {Completion[]} */
  predicates = [];
  /** @type {Completion[]} */
  #choices = [];
  #chosen = 0;
  #errorAt = -1;
  #colours = h("pre", { "aria-hidden": "true" });
  #list;

  /** @param {{ name: string, label: string, value: string, placeholder: string, submitOnEnter?: boolean }} options */
  constructor({ name, label, value, placeholder, submitOnEnter = false }) {
    this.#list = h("ul", { id: `${name}-choices`, role: "listbox", "aria-label": "Completions", hidden: true });
    this.input = h("textarea", {
      id: name,
      rows: 1,
      placeholder,
      spellcheck: "false",
      autocapitalize: "off",
      "aria-label": label,
      "aria-autocomplete": "list",
      "aria-controls": this.#list.id,
      oninput: () => this.#changed(),
      onblur: () => this.#offer([]),
    });
    this.input.addEventListener("keydown", (event) => this.#press(event, submitOnEnter));
    this.input.value = value;
    this.element = h("div", { class: "editor" }, this.#colours, this.input, this.#list);
    this.#paint();
  }

  get value() {
    return this.input.value;
  }

  /**
   * Underlines the place that an error names, if it names one.
   * @param {unknown} error
   */
  mark(error) {
    if (!(error instanceof Failure) || error.line === 0) return;
    const lines = this.value.split("\n");
    const before = [...lines.slice(0, error.line - 1), [...(lines[error.line - 1] ?? "")].slice(0, error.column - 1).join("")];
    this.#errorAt = Math.min(before.join("\n").length, this.value.trimEnd().length - 1);
    this.input.setAttribute("aria-invalid", "true");
    this.#paint();
  }

  #paint() {
    const spans = tokens(this.value).map(({ text, start, kind }) => {
      const wrong = start <= this.#errorAt && this.#errorAt < start + text.length;
      return h(wrong ? "mark" : "span", { class: kind }, text);
    });
    fill(this.#colours, spans, "\n");
  }

  #changed() {
    this.#errorAt = -1;
    this.input.removeAttribute("aria-invalid");
    this.#paint();
    const typed = this.#typed()?.toLowerCase();
    const all = [...this.predicates, ...keywords.map((name) => ({ name, pattern: `(${name} ` }))];
    this.#offer(typed ? all.filter(({ name }) => name.toLowerCase().startsWith(typed)).slice(0, mostChoices) : []);
  }

  /** The start of a predicate that is just before the caret. */
  #typed() {
    return /\(([^\s()]*)$/.exec(this.value.slice(0, this.input.selectionStart))?.[1];
  }

  /** @param {Completion[]} choices */
  #offer(choices, chosen = 0) {
    this.#choices = choices;
    this.#chosen = chosen;
    this.#list.hidden = choices.length === 0;
    this.input.setAttribute("aria-activedescendant", choices.length > 0 ? `${this.#list.id}-${chosen}` : "");
    const options = choices.map((choice, i) => {
      const onmousedown = (/** @type {Event} */ event) => {
        event.preventDefault();
        this.#accept(choice);
      };
      return h(
        "li",
        { id: `${this.#list.id}-${i}`, role: "option", "aria-selected": String(i === chosen), onmousedown },
        choice.pattern,
      );
    });
    fill(this.#list, options);
  }

  /** @param {Completion} choice */
  #accept(choice) {
    const caret = this.input.selectionStart;
    const hasTerms = /^\s*[^\s()]/.test(this.value.slice(caret));
    this.input.setRangeText(
      hasTerms ? `(${choice.name}` : choice.pattern,
      caret - (this.#typed() ?? "").length - 1,
      caret,
      "end",
    );
    this.#paint();
    this.#offer([]);
  }

  /**
   * @param {KeyboardEvent} event
   * @param {boolean} submitOnEnter
   */
  #press(event, submitOnEnter) {
    const choice = this.#choices[this.#chosen];
    const count = this.#choices.length;
    if (event.isComposing) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey || (submitOnEnter && !event.shiftKey && !choice))) {
      this.input.form?.requestSubmit();
    } else if (!choice) return;
    else if (event.key === "Enter" || event.key === "Tab") this.#accept(choice);
    else if (event.key === "ArrowDown") this.#offer(this.#choices, (this.#chosen + 1) % count);
    else if (event.key === "ArrowUp") this.#offer(this.#choices, (this.#chosen + count - 1) % count);
    else if (event.key === "Escape") this.#offer([]);
    else return;
    event.preventDefault();
  }
}
