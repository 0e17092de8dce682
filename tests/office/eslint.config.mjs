// Run from the repository's root by scripts/lint-page, so the patterns start there.
import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Titles, paths and questions must stay text. Build elements with el().",
}));

// The server joins the modules line by line, and understands only named imports and exported declarations.
const unbundled = [
  "ExportDefaultDeclaration",
  "ExportAllDeclaration",
  "ExportNamedDeclaration[declaration=null]",
  "ImportDefaultSpecifier",
  "ImportNamespaceSpecifier",
  "ImportExpression",
];

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error" } },
  {
    files: ["src/office/page/*.js"],
    languageOptions: { globals: globals.browser },
    rules: { "no-restricted-properties": ["error", ...markup], "no-restricted-syntax": ["error", ...unbundled] },
  },
  // The test hands functions to the browser, so it names the globals of both.
  { files: ["tests/office/*.mjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
