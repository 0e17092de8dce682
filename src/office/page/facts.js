// The snapshot's facts in words, the same in the scene, the views and the table.
import { el } from "./dom.js";
import { language, say, term } from "./language.js";
import { printedText } from "./reasons.js";
import { state } from "./state.js";

/** @param {Room} room */
export function roomName(room) {
  return `${room.repository} · ${room.name}`;
}

/** A run's planner, and whoever works on its parent task, have names of our making. @param {Agent} agent */
export function agentName({ name, role }) {
  const isOurs = (role === "planner" && name === "plan") || (role !== "agent" && name === "whole");
  return isOurs ? term("name", name) : name;
}

/** @param {{ harness: string }} subject */
export function harnessText({ harness }) {
  if (harness === "unknown") return say("unknown");
  return harness === "none" || !harness ? null : harness;
}

/** @param {Criteria} criteria */
export function criteriaText({ passed, total }) {
  return `${passed}/${total}`;
}

/** @param {string | null} result */
export function resultText(result) {
  return result === null ? "–" : term("result", result);
}

/** @param {Agent} agent */
export function narrationText({ narration }) {
  return narration && term("narration", narration.kind, narration.path.split("/").at(-1) ?? "");
}

/** Measured on the server's clock, so that it stands still while the connection is lost. @param {number} time */
export function agoText(time) {
  const minutes = Math.floor((state.snapshot.generatedAt - time) / 60);
  if (minutes < 1) return say("justNow");
  const format = new Intl.RelativeTimeFormat(language);
  return minutes < 120 ? format.format(-minutes, "minute") : format.format(-Math.floor(minutes / 60), "hour");
}

/** A pass never stands alone if tests were changed for it. @param {Proof} proof */
function verifyText({ verify, changedTests }) {
  const count = changedTests.length;
  if (!count) return resultText(verify);
  return count === 1 ? say("withChangedTest", resultText(verify)) : say("withChangedTests", resultText(verify), count);
}

/** What a person must hear about a change's tests. @param {TestNotes} notes @returns {Node[]} */
export function testNotes({ changedTests, weakened, flaky }) {
  return [
    ...changedTests.map(({ name, reason, diff }) =>
      el("div", { class: "need test-note" }, say("changedTest", name, reason), el("pre", {}, diff))),
    ...weakened.map(({ kind, subject, detail }) =>
      el("div", { class: "need test-note" }, term("weakened", kind, subject), printedText(detail))),
    ...flaky.map((verifier) => el("div", { class: "need test-note" }, say("flaky", verifier))),
  ];
}

/** Names and values for what is proven. @param {Proof} proof @returns {[string, string][]} */
export function proofFacts(proof) {
  return [
    [say("criteria"), criteriaText(proof.criteria)],
    [say("verify"), verifyText(proof)],
    [say("review"), resultText(proof.review)],
  ];
}

/** A command exactly as the server quoted it, with a button that copies it. @param {string} command */
export function commandRow(command) {
  return el("div", { class: "command", "data-key": command },
    el("code", {}, command),
    el("button", { "data-action": "copy", "aria-live": "polite" }, say(command === state.copied ? "copied" : "copy")));
}
