// The paged views, in a modal dialog.
import { agentCard, changesCard, keysCard, needCard, roomCard, taskCard } from "./cards.js";
import { byId, el, patch } from "./dom.js";
import { lostText, roomName } from "./facts.js";
import { say, term } from "./language.js";
import { closedRooms, openRooms, roomsByNeed, state, update } from "./state.js";

export const panel = /** @type {HTMLDialogElement} */ (byId("panel"));
const CARDS_A_PAGE = 3;

/** A view's entries, not yet built: only those of one page are. @param {View} view @returns {(() => Node)[]} */
function entriesOf({ kind, room: id, subject }) {
  if (kind === "keys") return [keysCard];
  if (kind === "closed") return closedRooms().map((room) => () => roomCard(room));
  const rooms = kind === "questions" ? roomsByNeed() : openRooms();
  return rooms.filter((room) => id === undefined || room.id === id).flatMap((room) => {
    if (kind === "questions") return room.needs.map((need) => () => needCard(room, need));
    if (kind === "agent") {
      return room.agents.filter((agent) => agent.id === subject).flatMap((agent) =>
        [() => agentCard(room, agent), ...(agent.changedCount ? [() => changesCard(agent)] : [])]);
    }
    const tasks = room.tasks.filter((task) => kind === "work" || task.phase === subject);
    const agents = room.agents.filter((agent) => kind === "phase" && agent.phase === subject);
    return [
      ...(kind === "work" && (room.kind === "run" || !tasks.length) ? [() => roomCard(room)] : []),
      ...tasks.map((task) => () => taskCard(room, task)),
      ...agents.map((agent) => () => agentCard(room, agent)),
    ];
  });
}

/** @param {View} view */
function pageCount(view) {
  return Math.max(1, Math.ceil(entriesOf(view).length / CARDS_A_PAGE));
}

/** @param {View | null} view */
export function showView(view) {
  update({ view, page: 0 });
}

/** @param {number} by */
export function turnPage(by) {
  if (!state.view) return;
  update({ page: Math.max(0, Math.min(pageCount(state.view) - 1, state.page + by)) });
}

export function renderPanel() {
  const { view } = state;
  if (!view) return panel.close();
  const pages = pageCount(view);
  const page = Math.min(state.page, pages - 1);
  const cards = entriesOf(view).slice(page * CARDS_A_PAGE, (page + 1) * CARDS_A_PAGE).map((build) => build());
  const title = view.kind === "phase" ? term("area", view.subject ?? "") : term("view", view.kind);
  const room = openRooms().find(({ id }) => id === view.room);
  /** @param {"previous" | "next"} action @param {boolean} spent */
  const pager = (action, spent) => el("button", { "data-action": action, "aria-disabled": `${spent}` }, say(action));
  patch(panel,
    el("header", {},
      el("h2", { id: "panel-title" }, title),
      el("span", { class: "where" }, room ? roomName(room) : ""),
      el("button", { "data-action": "close" }, say("close"))),
    state.connection === "lost" && el("p", { class: "lost" }, lostText()),
    el("div", { class: "cards", tabindex: "0", "data-key": `${JSON.stringify(view)}${page}` },
      ...(cards.length ? cards : [el("p", { class: "nothing" }, say("nothing"))])),
    el("footer", {},
      pager("previous", page === 0),
      el("span", { role: "status" }, say("page", page + 1, pages)),
      pager("next", page === pages - 1)));
  if (!panel.open) panel.showModal();
}
