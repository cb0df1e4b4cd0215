import js from "@eslint/js";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment", "srcdoc", "write"];
const network = ["fetch", "XMLHttpRequest", "WebSocket", "EventSource"];

export default [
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
];
