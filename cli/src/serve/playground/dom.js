// Builds the page's elements. Strings only ever become text nodes, so nothing that a model writes is parsed as HTML.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new TypeError(`#${id} is not a ${type.name}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {(Node | string)[]} children
 * @param {string} [className]
 * @returns {HTMLElementTagNameMap[K]}
 */
export function element(tag, children, className) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) made.append(child);
  return made;
}

/**
 * @param {string[]} headings
 * @param {(Node | string)[][]} rows
 * @returns {HTMLTableElement}
 */
export function table(headings, rows) {
  /** @type {(tag: "th" | "td", cells: (Node | string)[]) => HTMLElement} */
  const row = (tag, cells) =>
    element(
      "tr",
      cells.map((cell) => element(tag, [cell])),
    );
  return element("table", [row("th", headings), ...rows.map((cells) => row("td", cells))]);
}

/** A string, with its colon if it is a key, or a number, a boolean or null. */
const TOKEN = /("(?:[^"\\]|\\.)*":?|[-\w][-+.\w]*)/;
/** An element for each token of a larger text would make the page slow. */
const MAX_COLOURED_CHARS = 50_000;

/**
 * @param {unknown} value
 * @returns {Node | string} the value as indented, coloured JSON
 */
export function json(value) {
  const text = JSON.stringify(value, null, 2);
  if (text.length > MAX_COLOURED_CHARS) return text;
  const pieces = text.split(TOKEN).map((piece, index) => {
    const kind = piece.endsWith(":") ? "key" : piece.startsWith('"') ? "string" : "literal";
    return index % 2 ? element("span", [piece], kind) : piece;
  });
  return element("code", pieces);
}

/**
 * Makes the buttons in `list` work as tabs, by mouse and by arrow keys, and selects the first.
 *
 * @param {HTMLElement} list
 * @returns {(index: number) => void} selects a tab
 */
export function tabs(list) {
  const buttons = [...list.querySelectorAll("button")];
  /** @param {number} chosen */
  const select = (chosen) =>
    buttons.forEach((button, index) => {
      button.ariaSelected = String(index === chosen);
      button.tabIndex = index === chosen ? 0 : -1;
      find(button.getAttribute("aria-controls") ?? "", HTMLElement).hidden = index !== chosen;
    });
  buttons.forEach((button, index) => {
    button.addEventListener("click", () => select(index));
    button.addEventListener("keydown", (event) => {
      const target = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
      if (target === undefined) return;
      event.preventDefault();
      const next = buttons.at(target % buttons.length);
      next?.click();
      next?.focus();
    });
  });
  select(0);
  return select;
}
