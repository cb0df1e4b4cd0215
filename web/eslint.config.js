import js from "@eslint/js";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment", "srcdoc", "write"];
const network = ["fetch", "XMLHttpRequest", "WebSocket", "EventSource"];

/** Each folder of ui imports only from those before it. */
const layers = ["model", "core", "charts", "views"];

export default [
  { ignores: ["**/*.gen.*"] },
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc checks that, and knows the browser's names
      eqeqeq: ["error", "always", { null: "ignore" }],
      "max-len": ["error", 160],
      "no-console": "error",
      "no-eval": "error",
      "no-new-func": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Names stay text: build elements with h()." }))],
      "no-restricted-globals": ["error", ...network.map((name) => ({ name, message: "The page works offline." }))],
    },
  },
  ...layers.map((layer, i) => ({
    files: [`**/ui/${layer}/**/*.js`],
    rules: { "no-restricted-imports": ["error", { patterns: ["**/main.js", ...layers.slice(i + 1).map((above) => `**/${above}/**`)] }] },
  })),
  // eslint knows none of the browser's names, so this keeps the DOM out of the model.
  { files: ["**/ui/model/**/*.js"], rules: { "no-undef": "error" }, ignores: ["**/*.test.js"] },
];
