/** A place in a value, such as `["items", 3, "quantity"]`. The root is `[]`. */
export type Path = (string | number)[];

/** Which check found an issue. */
export type Stage = "syntax" | "schema" | "business" | "authorization";

/** One thing that is wrong with a value. Show its path and message as text, never as HTML. */
export interface Issue {
  stage: Stage;
  /** A stable name, such as `required` or `out_of_range`. A business rule names its own. */
  code: string;
  path: Path;
  message: string;
}

/** What ended a call or a check. */
export type ErrorKind =
  | "invalid"
  | "refused"
  | "truncated"
  | "too_long"
  | "denied"
  | "provider"
  | "timeout"
  | "budget"
  | "configuration"
  | "contract"
  | "uncertain"
  | "check";

/** Why there is no value. */
export interface Failure {
  kind: ErrorKind;
  message: string;
  issues: Issue[];
}

/** A piece of a user's message. It counts code points, so use `textAt` rather than `slice`. */
export interface Span {
  start: number;
  end: number;
  /** Its message's index. Absent for the user's last one. */
  message?: number;
}

/** Where a value stands in the user's text if it is grounded, and its probability if that was asked for. */
export interface Evidence {
  path: Path;
  source?: Span;
  confidence?: number;
}

/** The result of a call that has a fallback. Neither value can be reached without testing `degraded`. */
export type Outcome<Value, Fallback = Value> =
  /** The model's answer, which passed every check. */
  | { degraded: false; value: Value; fields?: Evidence[] }
  /** The call failed. This is the server's fallback, which has not been checked. */
  | { degraded: true; fallback: Fallback; cause: Omit<Failure, "message"> };

/** A value in storage, with the version of the contract that it was stored under. */
export interface Stored<Value> {
  schemaVersion: number;
  data: Value;
}

/** One change to a value that is still arriving. Nothing has been checked yet. */
export type Delta =
  /** Put a value there: the root, a new field, or a list's next item. */
  | { op: "set"; path: Path; value: unknown }
  /** Add to the string there. */
  | { op: "append"; path: Path; text: string };

/** `draft` with `delta` applied. What changes is copied and the rest is shared, as React's state needs. */
export function applyDelta(draft: unknown, delta: Delta): unknown {
  const [step, ...path] = delta.path;
  if (step === undefined) return delta.op === "set" ? delta.value : `${draft}${delta.text}`;
  const changed = applyDelta(valueAt(draft, [step]), { ...delta, path });
  // A computed key defines a property even when it is `__proto__`.
  if (!Array.isArray(draft)) return { ...(draft as object), [step]: changed };
  return [...draft.slice(0, Number(step)), changed, ...draft.slice(Number(step) + 1)];
}

/** What `value` holds at `path`, if anything. */
export function valueAt(value: unknown, path: Path): unknown {
  return path.reduce((part, step) => Object.getOwnPropertyDescriptor(Object(part), step)?.value, value);
}

/** The issues of the field at `path`, and of anything in it. */
export function issuesAt(issues: readonly Issue[], ...path: Path): Issue[] {
  return issues.filter((issue) => path.every((step, depth) => issue.path[depth] === step));
}

/** The evidence for the field at `path`. */
export function evidenceAt(fields: readonly Evidence[] | undefined, ...path: Path): Evidence | undefined {
  const isThere = (field: Evidence) => path.every((step, depth) => field.path[depth] === step);
  return fields?.find((field) => field.path.length === path.length && isThere(field));
}

/** The text of `span` in its `message`. */
export function textAt(message: string, span: Span): string {
  return Array.from(message).slice(span.start, span.end).join("");
}
