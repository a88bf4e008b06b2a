// The language and the theme, which the browser remembers.
import chinese from "./chinese.js";
import { reactive, watchEffect } from "./vue.js";

export const preferences = reactive({
  language: localStorage.language ?? (navigator.language.startsWith("zh") ? "zh" : "en"),
  theme:
    localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"),
});

export function prefer(name, value) {
  localStorage[name] = preferences[name] = value;
}

watchEffect(() => {
  document.documentElement.lang = preferences.language === "zh" ? "zh-CN" : "en";
  document.documentElement.dataset.theme = preferences.theme;
});

/** The text in the person's language, with `values` in place of {0}, {1} and so on. */
export function t(english, ...values) {
  const text = (preferences.language === "zh" && chinese[english]) || english;
  return text.replace(/\{(\d)\}/g, (_, number) => values[number]);
}

export function when(at) {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  const style = { timeStyle: "short", dateStyle: today ? undefined : "medium" };
  return date.toLocaleString(preferences.language, style);
}
