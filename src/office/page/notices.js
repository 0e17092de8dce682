// Why the page may not show how things stand, and what to run.
import { el } from "./dom.js";
import { commandRow } from "./facts.js";
import { language, say } from "./language.js";
import { printedText } from "./reasons.js";
import { state } from "./state.js";

/** The repositories that this tab has shown. Only their leaving is news to it. @type {Set<string>} */
const shownRepositories = new Set();

/** Whether the server has said that no repository wants the Office any more. */
export function isTurnedOff() {
  return !state.snapshot.repositories.length && state.snapshot.turnedOff.length > 0;
}

/** @param {TurnedOff} repository */
function turnedOffNotice({ id, path, isOwnChoice, command }) {
  const text = say(isOwnChoice ? "turnedOffLocally" : "turnedOff", path);
  return el("div", { class: "off", "data-key": id }, text, commandRow(command));
}

/** Nothing while the server answers, or once it has said why it leaves. */
export function lostNotice() {
  const { connection, outage, snapshot } = state;
  if (connection !== "lost" || isTurnedOff()) return null;
  const time = new Date(snapshot.generatedAt * 1000).toLocaleTimeString(language);
  return el("div", { class: "lost", "data-key": "lost" },
    say(`outage.${outage}`),
    snapshot.generatedAt > 0 && ` ${say("asOf", time)}`,
    outage === "stopped" && el("div", {}, say("reopen"), commandRow("agent-ops office")));
}

export function notices() {
  const { filter, snapshot: { repositories, turnedOff } } = state;
  for (const { id } of repositories) shownRepositories.add(id);
  const unread = repositories.filter(({ id, problem }) => problem !== null && (!filter || id === filter));
  return [
    lostNotice(),
    ...turnedOff.filter(({ id }) => isTurnedOff() || shownRepositories.has(id)).map(turnedOffNotice),
    ...unread.map(({ id, name, problem }) =>
      el("div", { class: "problem", "data-key": id }, say("unreadable", name), printedText(problem ?? ""))),
  ];
}
