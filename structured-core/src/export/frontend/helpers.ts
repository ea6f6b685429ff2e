// What Zod lacks. An exported module carries a copy of each function that it uses.

import { z } from "zod";

/**
 * `schema`, held against an object's own keys. Zod alone passes over `__proto__`,
 * and takes an inherited name such as `constructor` for present.
 */
export function exact<Schema extends z.ZodObject | z.ZodRecord>(
  schema: Schema,
  rules: {
    /** What every key must be. */
    keys?: z.ZodType;
    /** What an undeclared key that matches a pattern holds, and what any other does. */
    patterns?: [RegExp, z.ZodType][];
    others?: z.ZodType;
    /** How many keys there may be. */
    min?: number;
    max?: number;
    /** The keys that must come with a key. */
    needs?: Record<string, string[]>;
  } = {},
): z.ZodType<z.output<Schema>, z.input<Schema>> {
  const { def } = schema;
  const fields = new Map(def.type === "object" ? Object.entries(def.shape) : []);
  const keys = rules.keys ?? (def.type === "record" ? def.keyType : z.string());
  const others = rules.others ?? (def.type === "record" ? def.valueType : def.catchall) ?? z.never();
  const checked = z.unknown().transform((input, { issues }) => {
    if (typeof input !== "object" || input === null || Array.isArray(input)) {
      issues.push({ code: "invalid_type", expected: "object", input });
      return z.NEVER;
    }
    const members = new Map<string, unknown>(Object.entries(input));
    const { min = 0, max = Infinity, patterns = [], needs = {} } = rules;
    if (members.size < min) issues.push({ code: "too_small", origin: "object", minimum: min, input });
    if (members.size > max) issues.push({ code: "too_big", origin: "object", maximum: max, input });

    const required = [...fields].flatMap(([key, field]) => (field instanceof z.ZodOptional ? [] : [key]));
    const needed = Object.entries(needs).flatMap(([key, more]) => (members.has(key) ? more : []));
    for (const key of new Set([...required, ...needed])) {
      if (members.has(key)) continue;
      issues.push({ code: "invalid_type", expected: "nonoptional", input: undefined, path: [key] });
    }

    for (const [key, value] of members) {
      if (!z.safeParse(keys, key).success) {
        issues.push({ code: "invalid_key", origin: "record", issues: [], input: key, path: [key] });
      }
      const matching = patterns.flatMap(([pattern, part]) => (pattern.test(key) ? [part] : []));
      for (const part of fields.has(key) || matching.length === 0 ? [fields.get(key) ?? others] : matching) {
        if (part instanceof z.ZodNever) {
          issues.push({ code: "unrecognized_keys", keys: [key], input: { ...input } });
          continue;
        }
        const { data, error } = z.safeParse(part, value);
        members.set(key, data);
        for (const issue of error?.issues ?? []) {
          issues.push({ ...issue, input: value, path: [key, ...issue.path] } as z.core.$ZodRawIssue);
        }
      }
    }
    return Object.fromEntries(members);
  });
  return checked as z.ZodType as z.ZodType<z.output<Schema>, z.input<Schema>>;
}

/** A map whose values depend on the patterns that their keys match. A key that matches none holds `others`. */
export function patterned<Parts extends [RegExp, z.ZodType][], Others extends z.ZodType>(
  patterns: [...Parts],
  others: Others,
  rules: Parameters<typeof exact>[1] = {},
): z.ZodType<Record<string, z.output<Parts[number][1] | Others>>, Record<string, z.input<Parts[number][1] | Others>>> {
  const checked: z.ZodType = exact(z.record(z.string(), others), { ...rules, patterns });
  return checked as ReturnType<typeof patterned<Parts, Others>>;
}

/** No item may repeat an earlier one. */
export function unique(): z.core.$ZodCheck<readonly unknown[]> {
  return z.superRefine((items: readonly unknown[], context) => {
    const seen = new Set<string>();
    items.map(canonical).forEach((item, index) => {
      if (seen.has(item)) {
        const params = { code: "duplicate_item" };
        context.addIssue({ code: "custom", message: "Repeats an earlier item", path: [index], params });
      }
      seen.add(item);
    });
  });
}

/** One of some values, given as JSON. */
export function constant<Value>(texts: string[]): z.ZodType<Value, Value> {
  const allowed = new Set(texts.map((text) => canonical(JSON.parse(text))));
  const message = `Invalid option: expected ${texts.join(" or ")}`;
  return z.custom<Value>((value) => allowed.has(canonical(value)), { message, params: { code: "invalid_enum" } });
}

/** JSON with its keys in order, so that equal values have equal text. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) =>
    typeof part === "object" && part !== null && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );
}

/** Decides in decimal and without a tolerance, so 0.3 is a multiple of 0.1. */
export function multipleOf(step: number): z.core.$ZodCheck<number> {
  const isMultiple = (value: number): boolean => {
    const [dividend, divisor] = [decimal(value), decimal(step)];
    const zeros = dividend.exponent - divisor.exponent;
    if (zeros < 0) return value === 0;
    return Number(BigInt(dividend.digits + "0".repeat(zeros)) % BigInt(divisor.digits)) === 0;
  };
  const message = `Invalid number: must be a multiple of ${step}`;
  return z.refine(isMultiple, { message, params: { code: "not_multiple" } });
}

/** A decimal that survives being a float. A longer one has to be a string. */
export function shortDecimal(): z.core.$ZodCheck<number> {
  const isShort = (value: number): boolean => {
    const { digits, exponent } = decimal(value);
    return Number.isSafeInteger(value) || (digits.length <= 15 && exponent >= -28 && exponent <= 13);
  };
  return z.refine(isShort, { message: "Write a decimal this long as a string", params: { code: "out_of_range" } });
}

/** Holds a decimal in a string against a bound or a step, with every digit. Any other text breaks its pattern. */
export function decimalIs(test: ">" | ">=" | "<" | "<=" | "a multiple of", limit: number): z.core.$ZodCheck<string> {
  const passes = (text: string): boolean => {
    const [, whole, fraction = ""] = /^(-?[0-9]+)(?:\.([0-9]+))?$/.exec(text) ?? [];
    if (whole === undefined) return true;
    const { digits, exponent } = decimal(limit);
    const places = Math.max(fraction.length, -exponent);
    const value = BigInt(whole + fraction.padEnd(places, "0"));
    const other = BigInt((limit < 0 ? "-" : "") + digits + "0".repeat(places + exponent));
    if (test === "a multiple of") return Number(value % other) === 0;
    return value === other ? test.endsWith("=") : value > other === test.startsWith(">");
  };
  const code = test === "a multiple of" ? "not_multiple" : "out_of_range";
  return z.refine(passes, { message: `Invalid number: must be ${test} ${limit}`, params: { code } });
}

/** The size of `value` as `digits` times ten to the `exponent`, with no trailing zeros. */
export function decimal(value: number): { digits: string; exponent: number } {
  const [mantissa = "", exponent] = Math.abs(value).toExponential().split("e");
  const digits = mantissa.replace(".", "");
  return { digits, exponent: Number(exponent) - digits.length + 1 };
}
