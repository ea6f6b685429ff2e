import type { z } from "zod";
import { type Issue, type Path, valueAt } from "./structured.js";

export type Checked<Value> = { valid: true; value: Value } | { valid: false; issues: Issue[] };

/** Runs `schema`, and gives its issues under the server's codes and paths, so that one form can show both. */
export function check<Value>(schema: z.ZodType<Value>, input: unknown): Checked<Value> {
  const result = schema.safeParse(input);
  if (result.success) return { valid: true, value: result.data };
  // A number can be past Zod's limit as well as the contract's, which comes last and says more.
  const issues = convert(result.error.issues, [], input);
  const distinct = new Map(issues.map((issue) => [JSON.stringify([issue.code, issue.path]), issue]));
  return { valid: false, issues: [...distinct.values()] };
}

function convert(found: z.core.$ZodIssue[], base: Path, input: unknown): Issue[] {
  // Zod goes on to measure a value of the wrong type, if it has a length.
  const mistyped = new Set(found.filter(({ code }) => code === "invalid_type").map(({ path }) => JSON.stringify(path)));
  return found.flatMap((issue): Issue[] => {
    if (issue.code.startsWith("too_") && mistyped.has(JSON.stringify(issue.path))) return [];
    const path = [...base, ...(issue.path as Path)];
    const at = (code: string, place = path): Issue => ({ stage: "schema", code, path: place, message: issue.message });
    const value = valueAt(input, path);
    if (value === undefined) {
      // What a list lacks is a fault in its length.
      return [typeof path[path.length - 1] === "number" ? at("invalid_length", path.slice(0, -1)) : at("required")];
    }
    if (issue.code === "unrecognized_keys") return issue.keys.map((key) => at("unknown_field", [...path, key]));
    if (issue.code !== "invalid_union" || issue.errors.length === 0) return [at(code(issue, value))];

    // A union: blame the one branch that has the value's type, or else knows the most of its keys.
    const isHere = (code: string, depth: number) => (found: Issue) =>
      found.code === code && found.path.length === depth;
    const strangers = (branch: Issue[]) => branch.filter(isHere("unknown_field", path.length + 1));
    const branches = issue.errors
      .map((branch) => convert(branch, path, input))
      .filter((branch) => !branch.some(isHere("invalid_type", path.length)))
      .sort((a, b) => strangers(a).length - strangers(b).length);
    const [best, next] = branches;
    if (!best) return [at("invalid_type")];
    if (!next || strangers(best).length < strangers(next).length) return best;

    // Branches that each lack their one key are the variants of an enum, and the value names none.
    const keys = Object.keys(Object(value)).length;
    const lacksItsKey = (branch: Issue[]) =>
      strangers(branch).length === keys && branch.filter(isHere("required", path.length + 1)).length === 1;
    if (!branches.every(lacksItsKey)) return [at("no_matching_variant")];
    return keys > 0 ? strangers(best).slice(0, 1) : [at("required")];
  });
}

function code(issue: z.core.$ZodIssue, value: unknown): string {
  const isAmong = (options: readonly unknown[]): boolean =>
    options.some((option) => typeof option === typeof value && (option === null) === (value === null));
  switch (issue.code) {
    case "too_big":
    case "too_small":
      return typeof value === "number" ? "out_of_range" : "invalid_length";
    case "invalid_format":
      return issue.format === "regex" ? "invalid_pattern" : "invalid_format";
    case "invalid_value":
      return isAmong(issue.values) ? "invalid_enum" : "invalid_type";
    case "invalid_union":
      if (issue.discriminator === undefined) return "ambiguous_variant";
      return typeof value === "string" ? "invalid_enum" : "invalid_type";
    case "not_multiple_of":
      return "not_multiple";
    case "custom": {
      const { code = "invalid_value" } = issue.params ?? {};
      return code;
    }
    default:
      return issue.code;
  }
}
