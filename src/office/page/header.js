// The controls above the scene, and the notices below them.
import { byId, el, patch } from "./dom.js";
import { lostText } from "./facts.js";
import { language, say, term } from "./language.js";
import { closedRooms, openRooms, state } from "./state.js";

function filterControl() {
  const { repositories } = state.snapshot;
  /** Two checkouts may share a name. @param {Repository} repository */
  const labelOf = ({ name, path }) => (repositories.filter((it) => it.name === name).length > 1 ? path : name);
  return el("select", { id: "filter", "aria-label": say("filter") },
    el("option", { value: "" }, say("allRepositories")),
    ...repositories.map((it) => el("option", { value: it.id, "data-key": it.id }, labelOf(it))));
}

/** @param {string} id @param {string} text @param {Record<string, string>} attributes */
function headerButton(id, text, attributes) {
  return el("button", { id, "data-key": id, ...attributes }, text);
}

function renderNotices() {
  const { connection, snapshot, filter } = state;
  const unread = snapshot.repositories.filter(({ id, problem }) => problem !== null && (!filter || id === filter));
  const problems = unread.map(({ name, problem }) => say("unreadable", name, problem ?? "")).join(" · ");
  patch(byId("notices"),
    connection === "lost" && el("p", { class: "lost" }, lostText()),
    problems && el("p", { class: "problem", title: problems }, problems));
}

export function renderHeader() {
  const rooms = openRooms();
  const waiting = rooms.flatMap((room) => room.needs).length;
  const working = rooms.flatMap((room) => room.agents).filter(({ status }) => status === "working").length;
  const { connection } = state;
  const tabNote = connection === "lost" ? say("connection.lost") : waiting;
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
  renderNotices();
}
