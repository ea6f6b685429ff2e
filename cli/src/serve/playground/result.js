// The Result tab: the verdict, the value and each attempt.

/** @import { Attempt, Ending, Path, Usage } from "./gateway.js" */
import { element, find, json, table } from "./dom.js";

const panel = find("result", HTMLElement);
const verdict = find("verdict", HTMLElement);
const answer = find("answer", HTMLElement);
const caption = find("caption", HTMLElement);
const valueView = find("value", HTMLElement);
const report = find("report", HTMLElement);

/** The request for the frame that will draw the latest progress. */
let frame = 0;

/**
 * @param {object} view
 * @param {"idle" | "running" | "valid" | "degraded" | "failed"} view.state
 * @param {string} view.title
 * @param {string} view.detail
 * @param {string} [view.label] says what the value is
 * @param {unknown} [view.value]
 * @param {Attempt[]} [view.attempts]
 */
export function show({ state, title, detail, label = "", value, attempts = [] }) {
  cancelAnimationFrame(frame);
  panel.dataset.state = state;
  // A screen reader reads the verdict out at each change.
  if (verdict.textContent !== title + detail) {
    verdict.replaceChildren(element("strong", [title]), element("p", [detail]));
  }
  answer.hidden = value === undefined;
  caption.textContent = label;
  valueView.replaceChildren(value === undefined ? "" : json(value));
  report.replaceChildren(...attempts.map(attemptItem));
}

/**
 * @param {unknown} value
 * @param {number} attempt
 */
export function showProgress(value, attempt) {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => {
    const detail = attempt > 1 ? "The last attempt failed, so the model is asked again." : "The model is writing.";
    show({ state: "running", title: `Attempt ${attempt}…`, detail, label: "Arriving, not yet checked", value });
  });
}

/** @param {Ending} ending */
export function showEnding({ status, data: value, degraded, error, usage, report }) {
  const attempts = report?.attempts ?? [];
  const count = `${attempts.length} ${attempts.length === 1 ? "attempt" : "attempts"}`;
  if (!error) {
    const isCounted = usage && attempts.every((attempt) => attempt.usage_complete);
    const detail = `It fits the schema. ${count}${isCounted ? `, ${tokens(usage)}` : ""}.`;
    show({ state: "valid", title: "✓ Valid", detail, label: "The model's answer", value, attempts });
  } else if (degraded) {
    const label = "Your fallback. No model wrote it, and it was not checked.";
    show({ state: "degraded", title: `⚠ Degraded after ${count}`, detail: error.message, label, value, attempts });
  } else {
    show({ state: "failed", title: `✕ ${status} ${error.kind}`, detail: error.message, attempts });
  }
}

/**
 * @param {Attempt} attempt
 * @param {number} index
 * @returns {HTMLElement}
 */
function attemptItem(attempt, index) {
  const facts = [
    `${attempt.provider}:${attempt.model}`,
    `${attempt.mode} mode`,
    attempt.usage_complete ? tokens(attempt.usage) : "tokens not reported",
    `${Math.round(attempt.elapsed_ms)} ms`,
  ];
  const issues = attempt.issues.map(({ path, code, message }) => [
    element("code", [pathText(path)]),
    element("code", [code]),
    message,
  ]);
  const details = element("details", [
    element("summary", [
      element("strong", [`Attempt ${index + 1}`]),
      element("span", [(attempt.fault ?? attempt.outcome).replaceAll("_", " ")], "badge"),
      element("small", [facts.join(" · ")]),
    ]),
    element("pre", [attempt.raw || element("small", ["No text"])]),
    ...(issues.length ? [table(["Path", "Code", "Issue"], issues)] : []),
  ]);
  details.open = attempt.outcome !== "accepted";
  const item = element("li", [details]);
  item.dataset.state = attempt.outcome;
  return item;
}

/**
 * @param {Usage} usage
 * @returns {string}
 */
function tokens(usage) {
  return `${usage.input_tokens} tokens in, ${usage.output_tokens} out`;
}

/**
 * @param {Path} path
 * @returns {string}
 */
function pathText(path) {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`));
  return steps.join("").replace(/^\./, "") || "$";
}
