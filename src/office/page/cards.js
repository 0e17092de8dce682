// The entries of the paged views.
import { el } from "./dom.js";
import { agoText, commandRow, narrationText, proofFacts, roomName, testNotes } from "./facts.js";
import { say, term } from "./language.js";
import { lookOf, personArt } from "./people.js";

/** @typedef {[string, string | null]} Fact */

/** @param {Fact[]} facts */
function factList(facts) {
  const known = facts.filter(([, value]) => value !== null);
  return el("dl", {}, ...known.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));
}

/** @param {Room} room @param {string} title @param {Fact[]} facts @param {string[]} commands @param {...Node} rest */
function card(room, title, facts, commands, ...rest) {
  return el("article", {},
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
  return card(room, room.title ?? say("noTask"), [
    ...progressFacts(room),
    ...proofFacts(room),
    [say("harness"), room.harness],
    [say("worktree"), room.worktree],
    [say(room.closedAt === null ? "activity" : "closedAt"), agoText(room.closedAt ?? room.lastActivity)],
  ], room.commands, ...testNotes(room));
}

/** @param {Room} room @param {Task} task */
export function taskCard(room, task) {
  /** @type {Fact[]} */
  const facts = [[say("task"), task.id], ...progressFacts(task), ...proofFacts(task)];
  return card(room, task.title, facts, task.commands, ...testNotes(task));
}

/** @param {Room} room @param {Need} need */
export function needCard(room, need) {
  const text = el("p", { class: "need" }, need.text);
  return card(room, term("need", need.kind), [[say("task"), room.title]], need.command ? [need.command] : [], text);
}

/** @param {Room} room @param {Agent} agent */
export function agentCard(room, agent) {
  const task = room.tasks.find(({ id }) => id === agent.taskId);
  const portrait = personArt(lookOf(agent.id), "down", "stand").toDataURL();
  return card(room, agent.name, [
    [say("role"), term("role", agent.role)],
    ...progressFacts(agent),
    [say("harness"), agent.harness],
    [say("worktree"), agent.worktree],
    [say("task"), task?.title ?? agent.taskId],
    [say("doing"), narrationText(agent)],
  ], agent.commands, el("img", { src: portrait, alt: "" }));
}

/** @param {Agent} agent */
export function changesCard({ changedPaths, changedCount }) {
  const unlisted = changedCount - changedPaths.length;
  return el("article", {},
    el("h3", {}, say("changed", changedCount)),
    el("ul", {}, ...changedPaths.map((path) => el("li", {}, el("code", {}, path)))),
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
    ["← →", say("key.pages")],
    ["Tab", say("key.tab")],
  ];
  return el("article", { class: "keys" },
    ...keys.map(([names, meaning]) =>
      el("p", {}, el("span", {}, ...names.split(" ").map((name) => el("kbd", {}, name))), meaning)),
    el("p", { class: "where" }, say("key.scope")));
}
