// The whole office as plain tables, for screen readers and for anyone who prefers them.
import { byId, el, keepingPlace, patch } from "./dom.js";
import { agentName, agoText, commandRow, harnessText, narrationText, proofFacts, roomName, testNotes } from "./facts.js";
import { say, term } from "./language.js";
import { isTurnedOff } from "./notices.js";
import { sentenceOf } from "./reasons.js";
import { closedRooms, openRooms, roomsByNeed, state } from "./state.js";

/** @typedef {[string, Node | string | null][]} Row the cells, each with the name of its column */

/** A row goes by the cells that name it, so that it stays the same row when others come and go. @param {Row} row */
function keyOfRow(row) {
  return row.slice(0, 2).map(([, cell]) => (cell instanceof Node ? cell.textContent : cell)).join(" ");
}

/** @param {Row} row */
function tableRow(row) {
  const [[, first], ...rest] = row;
  return el("tr", { "data-key": keyOfRow(row) },
    el("th", { scope: "row" }, first), ...rest.map(([, value]) => el("td", {}, value ?? "–")));
}

/** @param {string} name @param {string} caption @param {Row[]} rows */
function tableOf(name, caption, rows) {
  return rows.length > 0 && el("table", { "data-key": name },
    el("caption", {}, caption),
    el("thead", {}, el("tr", {}, ...rows[0].map(([column]) => el("th", { scope: "col" }, column)))),
    el("tbody", {}, ...rows.map(tableRow)));
}

/** @param {Room} room @returns {Row} */
function roomRow(room) {
  return [
    [say("room"), roomName(room)],
    [say("task"), room.title ?? say("noTask")],
    [say("harness"), harnessText(room)],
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
    [say("view.questions"), sentenceOf(need)],
    [say("commands"), need.command && commandRow(need.command)],
  ]);
}

/** @param {Room} room @returns {Row[]} */
function fateRows(room) {
  return room.fates.map((fate) => [
    [say("room"), roomName(room)],
    [say("fates"), sentenceOf(fate)],
    [say("commands"), fate.command && commandRow(fate.command)],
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
    [say("view.agent"), el("button", { ...opener, "data-subject": agent.id }, agentName(agent))],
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
  keepingPlace(host, () => patch(host,
    !rooms.length && state.connection === "live" && !isTurnedOff() && el("p", {}, say("empty")),
    tableOf("needs", say("view.questions"), roomsByNeed().flatMap(needRows)),
    tableOf("rooms", say("rooms"), rooms.map(roomRow)),
    tableOf("fates", say("fates"), [...rooms, ...closedRooms()].flatMap(fateRows)),
    tableOf("tests", say("tests"), [...rooms, ...closedRooms()].flatMap(testRows)),
    tableOf("agents", say("agents"), rooms.flatMap(agentRows)),
    tableOf("closed", say("view.closed"), closedRooms().map(roomRow))));
}
