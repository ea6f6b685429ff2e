import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error" } },
  { files: ["cli/**"], languageOptions: { globals: globals.browser } },
  // The tests run in Node, and send some functions to the page.
  { files: [".ci/**"], languageOptions: { globals: { ...globals.node, document: "readonly" } } },
];
