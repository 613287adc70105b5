// What ESLint checks: its recommended rules, and that the page uses the plug-in as any site would.

import js from "@eslint/js";
import globals from "globals";

const PLUGIN_INSIDES = String.raw`(^|\x2F)plugin\x2F(?!index\.js$)`;
const message = "The page may use the plug-in only through plugin/index.js.";

export default [
  { ignores: [".venv/", ".uv/", "build/", "**/dist/", "static/vendor/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" },
  },
  {
    files: ["static/page/**"],
    rules: {
      "no-restricted-imports": ["error", { patterns: [{ regex: PLUGIN_INSIDES, message }] }],
      "no-restricted-syntax": [
        "error",
        { selector: `ImportExpression[source.value=/${PLUGIN_INSIDES}/]`, message },
      ],
    },
  },
  { ignores: ["static/**"], languageOptions: { globals: globals.node } },
];
