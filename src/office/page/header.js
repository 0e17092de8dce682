// The controls above the scene, and the notices below them.
import { byId, el, patch } from "./dom.js";
import { language, say, term } from "./language.js";
import { isTurnedOff, notices } from "./notices.js";
import { closedRooms, openRooms, state } from "./state.js";

function filterControl() {
  const { repositories } = state.snapshot;
  return el("select", { id: "filter", "aria-label": say("filter") },
    el("option", { value: "" }, say("allRepositories")),
    ...repositories.map((it) => el("option", { value: it.id, "data-key": it.id }, it.name)));
}

/** @param {string} id @param {string} text @param {Record<string, string>} attributes */
function headerButton(id, text, attributes) {
  return el("button", { id, "data-key": id, ...attributes }, text);
}

export function renderHeader() {
  const rooms = openRooms();
  const waiting = rooms.flatMap((room) => room.needs).length;
  const working = rooms.flatMap((room) => room.agents).filter(({ status }) => status === "working").length;
  const connection = isTurnedOff() ? "off" : state.connection;
  const tabNote = connection === "lost" || connection === "off" ? term("connection", connection) : waiting;
  document.documentElement.lang = language;
  document.body.dataset.connection = connection;
  document.title = `${tabNote ? `(${tabNote}) ` : ""}${say("office")} · agent-ops`;
  patch(byId("header"),
    el("h1", {}, say("office")),
    el("span", { id: "connection", "data-key": "connection" }, term("connection", connection)),
    state.enlarged !== null && !state.table && headerButton("back", say("back"), { "data-action": "back" }),
    el("span", { id: "tally", "data-key": "tally" }, say("tally", rooms.length, working)),
    waiting > 0 && headerButton("waiting", say("waitingCount", waiting), { "data-view": "questions" }),
    filterControl(),
    headerButton("work", say("view.work"), { "data-view": "work" }),
    headerButton("closed", `${say("view.closed")} ${closedRooms().length}`, { "data-view": "closed" }),
    headerButton("tabulate", say("table"), { "data-action": "table", "aria-pressed": `${state.table}` }),
    headerButton("keys", say("view.keys"), { "data-view": "keys" }),
    headerButton("language", say("otherLanguage"), { "data-action": "language" }));
  /** @type {HTMLSelectElement} */ (byId("filter")).value = state.filter;
  patch(byId("announcer"), waiting > 0 && say("waitingCount", waiting));
  patch(byId("notices"), ...notices());
}
