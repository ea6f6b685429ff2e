// The tabs that show the schema's other forms: each dialect's wire schema, TypeScript and Zod.

/** @import { Inspection } from "./gateway.js" */
import { element, find, json, table } from "./dom.js";

const dialect = find("dialect", HTMLSelectElement);
const wireSchema = find("wire-schema", HTMLElement);
const constraints = find("constraints", HTMLElement);

/** @type {Inspection | undefined} */
let current;

dialect.addEventListener("change", () => showForms(current));

/** @param {Inspection | undefined} inspection none when the schema cannot be used */
export function showForms(inspection) {
  current = inspection;
  const unusable = { error: "There is no usable schema." };
  for (const language of /** @type {const} */ (["typescript", "zod"])) {
    const exported = inspection?.[language] ?? unusable;
    const content = "error" in exported ? problem(exported.error) : exported.source;
    find(`${language}-source`, HTMLElement).replaceChildren(content);
  }

  if (!dialect.length) dialect.append(...Object.keys(inspection?.dialects ?? {}).map((name) => new Option(name)));
  const wire = inspection?.dialects[dialect.value] ?? unusable;
  wireSchema.replaceChildren("error" in wire ? problem(wire.error) : json(wire.schema));
  const rows = ("error" in wire ? [] : wire.constraints).map(({ path, keyword, value, by_provider }) => [
    element("code", [path]),
    by_provider ? "provider and gateway" : "gateway",
    element("code", [`${keyword}: ${JSON.stringify(value)}`]),
  ]);
  constraints.replaceChildren(rows.length ? table(["Path", "Enforced by", "Constraint"], rows) : "");
}

/**
 * @param {string} message
 * @returns {HTMLElement}
 */
function problem(message) {
  return element("span", [message], "problem");
}
