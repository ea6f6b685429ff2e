// The examples that the page offers.

/** @typedef {{ name: string, prompt: string, schema: object, fallback?: object }} Preset */

/**
 * @param {string} title
 * @param {Record<string, object>} properties
 * @returns {object} the schema of an object that has these properties and no others
 */
function record(title, properties) {
  return { title, type: "object", properties, required: Object.keys(properties), additionalProperties: false };
}

/** @type {Preset[]} */
export const PRESETS = [
  {
    name: "Word card",
    prompt: 'Make a vocabulary card for the word "curious", with a short definition and one example sentence.',
    schema: record("WordCard", {
      word: { type: "string", minLength: 1 },
      partOfSpeech: { enum: ["noun", "verb", "adjective", "adverb"] },
      definition: { type: "string", minLength: 1 },
      example: { type: "string", minLength: 1 },
    }),
  },
  {
    name: "Support ticket",
    prompt: 'Draft a support ticket from this message: "I was charged $5 twice this month. Please refund one."',
    schema: record("Ticket", {
      summary: { type: "string", minLength: 1, maxLength: 120 },
      category: { enum: ["billing", "bug", "account", "other"] },
      priority: { enum: ["low", "normal", "urgent"] },
      wantsRefund: { type: "boolean" },
    }),
  },
  {
    name: "Person",
    prompt: "Extract the person's name and age: Maria is thirty-four years old.",
    schema: record("Person", {
      name: { type: "string", minLength: 1 },
      age: { type: "integer", minimum: 0, maximum: 150 },
    }),
  },
  {
    name: "Deliberate failure",
    prompt: "Name the three primary colours.",
    schema: record("Palette", { colours: { type: "array", items: { type: "string" }, minItems: 999999 } }),
    fallback: { colours: ["grey"] },
  },
];
