import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv/", ".uv/", "build/", "dist/", "static/vendor/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" },
  },
  { ignores: ["static/**"], languageOptions: { globals: globals.node } },
];
