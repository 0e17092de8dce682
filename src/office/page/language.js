import { CHINESE } from "./chinese.js";
import { ENGLISH } from "./english.js";

const LANGUAGE_COOKIE = "agent-ops-office-language";

/** A cookie rather than local storage, which would be lost whenever the server's port changes. */
function rememberedLanguage() {
  const chosen = document.cookie.split("; ").find((it) => it.startsWith(`${LANGUAGE_COOKIE}=`))?.split("=")[1];
  return (chosen ?? navigator.language).startsWith("zh") ? "zh-Hant" : "en";
}

export let language = rememberedLanguage();

export function switchLanguage() {
  language = language === "en" ? "zh-Hant" : "en";
  document.cookie = `${LANGUAGE_COOKIE}=${language}; path=/; max-age=31536000; samesite=strict`;
}

/** @param {keyof typeof ENGLISH} key @param {...(string | number)} values */
export function say(key, ...values) {
  return (language === "en" ? ENGLISH : CHINESE)[key].replace(/\{(\d)\}/g, (_, i) => String(values[i]));
}

/**
 * The word for a value of the snapshot, or "Unknown" for one that has none.
 * @param {string} group @param {string} value @param {...string} values
 */
export function term(group, value, ...values) {
  const key = /** @type {keyof typeof ENGLISH} */ (`${group}.${value}`);
  return say(key in ENGLISH ? key : "unknown", ...values);
}
