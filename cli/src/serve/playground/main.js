// Connects the request form to the gateway and to the tabs.

/** @import { Preset } from "./presets.js" */
import { element, find, tabs } from "./dom.js";
import { showForms } from "./forms.js";
import * as gateway from "./gateway.js";
import { PRESETS } from "./presets.js";
import { show, showEnding, showProgress } from "./result.js";

const TYPING_PAUSE_MS = 250;

const form = find("request", HTMLFormElement);
const prompt = find("prompt", HTMLTextAreaElement);
const schema = find("schema", HTMLTextAreaElement);
const schemaProblem = find("schema-problem", HTMLElement);
const fallback = find("fallback", HTMLTextAreaElement);
const model = find("model", HTMLSelectElement);
const attempts = find("attempts", HTMLInputElement);
const runButton = find("run", HTMLButtonElement);
const unlock = find("unlock", HTMLFormElement);
const token = find("token", HTMLInputElement);
const tabList = find("tabs", HTMLElement);
const selectTab = tabs(tabList);

/** @type {AbortController | undefined} */
let call;
/** @type {AbortController | undefined} */
let inspection;
let typingTimer = 0;

/**
 * @param {unknown} error
 * @returns {string}
 */
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {HTMLTextAreaElement} field
 * @returns {string} its text, which is one JSON value
 */
function jsonText(field) {
  const text = field.value.trim();
  try {
    JSON.parse(text);
  } catch (cause) {
    throw new SyntaxError(`The ${field.id} is not JSON: ${messageOf(cause)}`, { cause });
  }
  return text;
}

/** @param {AbortController | undefined} next the call that takes the place of the running one */
function setCall(next) {
  call?.abort();
  call = next;
  runButton.textContent = next ? "Stop" : "Run";
}

async function run() {
  const current = new AbortController();
  setCall(current);
  selectTab(0);
  show({ state: "running", title: "Attempt 1…", detail: "Waiting for the model." });
  // In a narrow window the result is below the form.
  if (tabList.getBoundingClientRect().top > form.getBoundingClientRect().bottom) runButton.scrollIntoView();
  try {
    const request = {
      prompt: prompt.value,
      schema: jsonText(schema),
      fallback: fallback.value.trim() && jsonText(fallback),
      attempts: attempts.valueAsNumber,
      model: model.value,
    };
    showEnding(await gateway.complete(request, current.signal, showProgress));
  } catch (error) {
    if (current.signal.aborted) return;
    if (error instanceof gateway.Rejection) showEnding({ status: error.status, error });
    else show({ state: "failed", title: "✕ No result", detail: messageOf(error) });
  }
  call = undefined;
  setCall(undefined);
}

function stop() {
  setCall(undefined);
  show({ state: "idle", title: "Stopped", detail: "The call was cancelled." });
}

async function inspect() {
  inspection?.abort();
  inspection = new AbortController();
  const { signal } = inspection;
  try {
    showForms(await gateway.inspect(jsonText(schema), signal));
    schemaProblem.textContent = "";
  } catch (error) {
    if (signal.aborted) return;
    showForms(undefined);
    schemaProblem.textContent = unlock.hidden ? messageOf(error) : "";
  }
}

/** Asks what the gateway offers, and for the token if it wants one. */
async function connect() {
  try {
    const { models, max_attempts } = await gateway.models();
    const chain = models.length > 1 ? [new Option("All, in failover order", "")] : [];
    model.replaceChildren(...chain, ...models.map((name) => new Option(name)));
    attempts.max = String(max_attempts);
    attempts.valueAsNumber = Math.min(attempts.valueAsNumber, max_attempts);
    if (!unlock.hidden) prompt.focus();
    unlock.hidden = true;
    await inspect();
  } catch (error) {
    if (unlock.hidden && !(error instanceof gateway.Rejection && error.status === 401)) {
      return show({ state: "failed", title: "✕ No gateway", detail: messageOf(error) });
    }
    find("token-problem", HTMLElement).textContent = token.value && "That token was not accepted.";
    unlock.hidden = false;
    token.focus();
  }
}

/** @param {Preset} preset */
function load(preset) {
  setCall(undefined);
  prompt.value = preset.prompt;
  // Lists of plain values read better on one line.
  schema.value = JSON.stringify(preset.schema, null, 2).replace(/\[[^[\]{}]*\]/g, (list) =>
    list.replace(/,\s+/g, ", ").replace(/\n\s*/g, ""),
  );
  fallback.value = preset.fallback ? JSON.stringify(preset.fallback) : "";
  for (const button of presetButtons) button.ariaPressed = String(button.textContent === preset.name);
  show({ state: "idle", title: "Ready", detail: "Run the call to see the value arrive, and each attempt." });
}

const presetButtons = PRESETS.map((preset) => {
  const button = element("button", [preset.name]);
  button.addEventListener("click", () => {
    load(preset);
    inspect();
  });
  return button;
});
find("presets", HTMLElement).append(...presetButtons);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (call && event.submitter) stop();
  else run();
});
unlock.addEventListener("submit", (event) => {
  event.preventDefault();
  gateway.setToken(token.value);
  connect();
});
schema.addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(inspect, TYPING_PAUSE_MS);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && call) stop();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    // A key that is held down must not pay for a call at each repeat.
    if (!event.repeat) form.requestSubmit();
  }
});

if (PRESETS[0]) load(PRESETS[0]);
connect();
