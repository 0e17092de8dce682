// The whole office as plain tables, for screen readers and for anyone who prefers them.
import { byId, el, patch } from "./dom.js";
import { agoText, commandRow, narrationText, proofFacts, roomName, testNotes } from "./facts.js";
import { say, term } from "./language.js";
import { closedRooms, openRooms, roomsByNeed, state } from "./state.js";

/** @typedef {[string, Node | string | null][]} Row the cells, each with the name of its column */

/** @param {string} name @param {string} caption @param {Row[]} rows */
function tableOf(name, caption, rows) {
  return rows.length > 0 && el("table", { "data-key": name },
    el("caption", {}, caption),
    el("thead", {}, el("tr", {}, ...rows[0].map(([column]) => el("th", { scope: "col" }, column)))),
    el("tbody", {}, ...rows.map(([[, first], ...rest]) =>
      el("tr", {}, el("th", { scope: "row" }, first), ...rest.map(([, value]) => el("td", {}, value ?? "–"))))));
}

/** @param {Room} room @returns {Row} */
function roomRow(room) {
  return [
    [say("room"), roomName(room)],
    [say("task"), room.title ?? say("noTask")],
    [say("harness"), room.harness],
    [say("worktree"), room.worktree],
    [say("phase"), term("phase", room.phase)],
    [say("status"), term("status", room.status)],
    ...proofFacts(room),
    [say("activity"), agoText(room.lastActivity)],
  ];
}

/** @param {Room} room @returns {Row[]} */
function needRows(room) {
  return room.needs.map((need) => [
    [say("room"), roomName(room)],
    [say("status"), term("need", need.kind)],
    [say("view.questions"), need.text],
    [say("commands"), need.command && commandRow(need.command)],
  ]);
}

/** @param {Room} room @returns {Row[]} */
function testRows(room) {
  return room.tasks.flatMap((task) => testNotes(task).map((note) => /** @type {Row} */ ([
    [say("room"), roomName(room)],
    [say("task"), task.title],
    [say("tests"), note],
  ])));
}

/** @param {Room} room @returns {Row[]} */
function agentRows(room) {
  const opener = { "data-view": "agent", "data-room": room.id };
  return room.agents.map((agent) => [
    [say("view.agent"), el("button", { ...opener, "data-subject": agent.id }, agent.name)],
    [say("room"), roomName(room)],
    [say("role"), term("role", agent.role)],
    [say("phase"), term("phase", agent.phase)],
    [say("status"), term("status", agent.status)],
    [say("doing"), narrationText(agent)],
  ]);
}

export function renderTable() {
  const host = byId("table");
  host.hidden = !state.table;
  host.ariaLabel = say("table");
  if (!state.table) return patch(host);
  const rooms = openRooms();
  patch(host,
    !rooms.length && state.connection === "live" && el("p", {}, say("empty")),
    tableOf("needs", say("view.questions"), roomsByNeed().flatMap(needRows)),
    tableOf("rooms", say("rooms"), rooms.map(roomRow)),
    tableOf("tests", say("tests"), [...rooms, ...closedRooms()].flatMap(testRows)),
    tableOf("agents", say("agents"), rooms.flatMap(agentRows)),
    tableOf("closed", say("view.closed"), closedRooms().map(roomRow)));
}
