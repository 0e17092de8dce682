// The views, in a modal dialog. Each is one list that scrolls.
import { agentCard, changesCard, keysCard, needCard, roomCard, taskCard } from "./cards.js";
import { byId, el, keepingPlace, patch } from "./dom.js";
import { roomName } from "./facts.js";
import { say, term } from "./language.js";
import { lostNotice } from "./notices.js";
import { closedRooms, openRooms, roomsByNeed, state, update } from "./state.js";

export const panel = /** @type {HTMLDialogElement} */ (byId("panel"));

/** @param {Room} room @param {View} view @returns {Node[]} */
function cardsIn(room, { kind, subject }) {
  if (kind === "questions") return room.needs.map((need, i) => needCard(room, need, i));
  if (kind === "agent") {
    return room.agents.filter((agent) => agent.id === subject).flatMap((agent) =>
      [agentCard(room, agent), ...(agent.changedCount ? [changesCard(agent)] : [])]);
  }
  if (kind === "work") {
    const saysMoreThanItsTasks = room.kind === "run" || room.taskId === null || room.fates.length > 0;
    return [...(saysMoreThanItsTasks ? [roomCard(room)] : []), ...room.tasks.map((task) => taskCard(room, task))];
  }
  return [
    ...room.tasks.filter((task) => task.phase === subject).map((task) => taskCard(room, task)),
    ...room.agents.filter((agent) => agent.phase === subject).map((agent) => agentCard(room, agent)),
  ];
}

/** @param {View} view */
function cardsOf(view) {
  if (view.kind === "keys") return [keysCard()];
  if (view.kind === "closed") return closedRooms().map(roomCard);
  const rooms = view.kind === "questions" ? roomsByNeed() : openRooms();
  return rooms.filter(({ id }) => view.room === undefined || id === view.room).flatMap((room) => cardsIn(room, view));
}

/** The part of the open view that scrolls. */
export function cardList() {
  return /** @type {HTMLElement | null} */ (panel.querySelector(".cards"));
}

/** @param {View | null} view */
export function showView(view) {
  update({ view });
  if (!view) return;
  cardList()?.scrollTo(0, 0);
  cardList()?.focus();
}

export function renderPanel() {
  const { view } = state;
  if (!view) return panel.close();
  const cards = cardsOf(view);
  const title = view.kind === "phase" ? term("area", view.subject ?? "") : term("view", view.kind);
  const room = openRooms().find(({ id }) => id === view.room);
  keepingPlace(cardList(), () => patch(panel,
    el("header", {},
      el("h2", { id: "panel-title" }, title),
      el("span", { class: "where" }, room ? roomName(room) : ""),
      el("button", { "data-action": "close" }, say("close"))),
    lostNotice(),
    el("div", { class: "cards", tabindex: "0", role: "group", "aria-label": title, "data-key": JSON.stringify(view) },
      ...(cards.length ? cards : [el("p", { class: "nothing" }, say("nothing"))]))));
  if (!panel.open) panel.showModal();
}
