export * from "./lib/vue.esm-browser.prod.js";
