// The entries of the views.
import { el } from "./dom.js";
import { agentName, agoText, commandRow, harnessText, narrationText, proofFacts, roomName, testNotes } from "./facts.js";
import { say, term } from "./language.js";
import { lookOf, personArt } from "./people.js";
import { sentenceOf } from "./reasons.js";

/** @typedef {[string, string | null]} Fact */

/** @param {Fact[]} facts */
function factList(facts) {
  const known = facts.filter(([, value]) => value !== null);
  return el("dl", {}, ...known.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));
}

/**
 * @param {Room} room @param {string} key tells it from the room's other cards
 * @param {string} title @param {Fact[]} facts @param {string[]} commands @param {...Node} rest
 */
function card(room, key, title, facts, commands, ...rest) {
  return el("article", { "data-key": `${room.id} ${key}` },
    el("p", { class: "where" }, roomName(room)),
    el("h3", {}, title),
    ...rest,
    facts.length > 0 && factList(facts),
    ...commands.map(commandRow));
}

/** @param {{ phase: string, status: string }} subject @returns {Fact[]} */
function progressFacts({ phase, status }) {
  return [[say("phase"), term("phase", phase)], [say("status"), term("status", status)]];
}

/** @param {Room} room */
export function roomCard(room) {
  const fates = room.fates.flatMap((fate) => [sentenceOf(fate), ...(fate.command ? [commandRow(fate.command)] : [])]);
  return card(room, "room", room.title ?? say("noTask"), [
    ...progressFacts(room),
    ...proofFacts(room),
    [say("harness"), harnessText(room)],
    [say("worktree"), room.worktree],
    [say(room.closedAt === null ? "activity" : "closedAt"), agoText(room.closedAt ?? room.lastActivity)],
  ], room.commands, ...fates, ...testNotes(room));
}

/** @param {Room} room @param {Task} task */
export function taskCard(room, task) {
  /** @type {Fact[]} */
  const facts = [[say("task"), task.id], ...progressFacts(task), ...proofFacts(task)];
  return card(room, task.id, task.title, facts, task.commands, ...testNotes(task));
}

/** @param {Room} room @param {Need} need @param {number} index among the room's needs */
export function needCard(room, need, index) {
  const commands = need.command ? [need.command] : [];
  return card(room, `${index}`, term("need", need.kind), [[say("task"), room.title]], commands, sentenceOf(need));
}

/** @param {Room} room @param {Agent} agent */
export function agentCard(room, agent) {
  const task = room.tasks.find(({ id }) => id === agent.taskId);
  const portrait = personArt(lookOf(agent.id), "down", "stand").toDataURL();
  return card(room, agent.id, agentName(agent), [
    [say("role"), term("role", agent.role)],
    ...progressFacts(agent),
    [say("harness"), harnessText(agent)],
    [say("worktree"), agent.worktree],
    [say("task"), task?.title ?? agent.taskId],
    [say("doing"), narrationText(agent)],
  ], agent.commands, el("img", { src: portrait, alt: "" }));
}

/** By name, so that a new edit moves no row. @param {Agent} agent */
export function changesCard({ changedPaths, changedCount }) {
  const unlisted = changedCount - changedPaths.length;
  return el("article", {},
    el("h3", {}, say("changed", changedCount)),
    el("ul", {}, ...[...changedPaths].sort().map((path) => el("li", { "data-key": path }, el("code", {}, path)))),
    unlisted > 0 && el("p", {}, say("more", unlisted)));
}

export function keysCard() {
  const keys = [
    ["← ↑ ↓ → W A S D", say("key.walk")],
    ["Enter", say("key.enter")],
    ["Esc", say("key.escape")],
    ["L", say("view.work")],
    ["1 2 3 4 5", say("key.phases")],
    ["Q", say("view.questions")],
    ["C", say("view.closed")],
    ["T", say("table")],
    ["↑ ↓ PgUp PgDn Home End", say("key.scroll")],
    ["Tab", say("key.tab")],
  ];
  return el("article", { class: "keys" },
    ...keys.map(([names, meaning]) =>
      el("p", {}, el("span", {}, ...names.split(" ").map((name) => el("kbd", {}, name))), meaning)),
    el("p", { class: "where" }, say("key.scope")));
}
