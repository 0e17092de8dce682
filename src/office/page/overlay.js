// The words and the click targets of the scene. They are elements, so that they stay sharp and take the keyboard.
import { actorKey, cast } from "./cast.js";
import { byId, el, patch } from "./dom.js";
import { agentName, criteriaText, narrationText, proofFacts, resultText, roomName } from "./facts.js";
import { boardOf, signOf } from "./interior.js";
import { say, term } from "./language.js";
import { isTurnedOff } from "./notices.js";
import { PHASES, state } from "./state.js";
import { supervisor } from "./supervisor.js";

/** The elements of the characters, to move along with them. @type {Map<string, HTMLElement>} */
const actorElements = new Map();

/** The style sheet turns these art pixels into a place. @param {HTMLElement} element @param {Rect} rect */
function placed(element, { x, y, w, h }, origin = { x: 0, y: 0 }) {
  element.style.cssText = `--x: ${x - origin.x}; --y: ${y - origin.y}; --w: ${w}; --h: ${h};`;
  return element;
}

/** @param {Point} feet @returns {Rect} */
function bodyAt({ x, y }) {
  return { x: Math.round(x) - 16, y: Math.round(y) - 48, w: 32, h: 48 };
}

/**
 * The attributes of a button that opens a view. Tab visits these in an enlarged room only, so that it crosses
 * the overview quickly.
 * @param {string} view @param {Room} room @param {string} [subject]
 */
function opens(view, room, subject) {
  const tabindex = state.enlarged === null && view !== "questions" ? "-1" : undefined;
  const key = `${view} ${subject}`;
  return { "data-view": view, "data-room": room.id, "data-subject": subject, "data-key": key, tabindex };
}

/** @param {Room} room */
function whiteboard(room) {
  const { passed, total } = room.criteria;
  const bar = el("span", { class: "bar" });
  bar.style.setProperty("--passed", `${total ? Math.round((100 * passed) / total) : 0}%`);
  const label = `${say("view.work")}: ${proofFacts(room).map((fact) => fact.join(" ")).join(", ")}`;
  /** The label says what the star means. @param {string} check */
  const mark = (check) => (check === "verify" && room.changedTests.length ? "*" : "");
  return el("button", { class: "board", "aria-label": label, title: label, ...opens("work", room) },
    el("span", { class: "score" }, el("b", {}, criteriaText(room.criteria)), bar),
    .../** @type {const} */ (["verify", "review"]).map((check) =>
      el("span", { class: "result", "data-result": room[check] ?? "" },
        el("span", {}, say(check)), el("b", {}, resultText(room[check]) + mark(check)))));
}

/** How much of a label fits between a character and its neighbours. @param {Spot} spot @param {number} scale */
function labelFit({ space, drop, crowded }, scale) {
  const width = space * scale;
  if (crowded && scale < 1.4) return width < 18 || (drop < 0 && scale < 0.85) ? "dot" : "name";
  // Text grows more slowly than the scene, and a crowd's labels are set smaller.
  const line = scale < 0.85 ? 84 : scale < 1.4 ? 96 : crowded ? 112 : 130;
  if (scale >= 0.6 && width >= line) return "wide";
  if (scale >= 0.85 && width >= 52) return "tall";
  return width >= 18 ? "name" : "dot";
}

/** @param {Room} room @param {Agent} agent @param {number} scale */
function character(room, agent, scale) {
  const key = actorKey(room.id, agent);
  const actor = /** @type {Actor} */ (cast.get(key));
  const { space, drop, crowded } = actor.spot;
  const [role, status] = [term("role", agent.role), term("status", agent.status)];
  const lost = !PHASES.includes(agent.phase);
  const narration = agent.status === "working" && agent.phase === "implementing" && narrationText(agent);
  const about = [agentName(agent), role, status, lost ? say("unknownPhase") : term("phase", agent.phase), narration];
  const fit = labelFit(actor.spot, scale);
  const tag = el("span", { class: crowded ? "tag crowded" : "tag", "data-fit": fit },
    el("b", {}, agentName(agent)), el("span", {}, role), el("i", {}, status),
    crowded && narration && el("small", {}, narration));
  tag.toggleAttribute("data-above", drop < 0);
  const speech = lost ? say("unknownPhase") : !crowded && narration;
  const bubble = speech && el("span", { class: lost ? "bubble puzzled" : "bubble", "data-fit": fit }, speech);
  for (const part of [tag, bubble]) if (part) part.style.cssText = `--space: ${Math.round(space)}; --drop: ${drop};`;
  const label = about.filter(Boolean).join(", ");
  const attributes = { class: "actor", "data-actor": key, "data-status": agent.status, "aria-label": label };
  const button = el("button", { ...attributes, title: label, ...opens("agent", room, agent.id) }, bubble, tag);
  return placed(button, bodyAt(actor), actor.cell);
}

/** @param {Room} room @param {Cell} cell @param {number} scale */
function roomOverlay(room, cell, scale) {
  const [name, title] = [roomName(room), room.title ?? say("noTask")];
  const board = boardOf(cell);
  // In the overview, a click on the sign enlarges the room.
  const opener = state.enlarged === null ? null : { ...opens("work", room, "sign"), title: `${name}\n${title}` };
  const sign = el(opener ? "button" : "div", { class: room.needs.length ? "sign calling" : "sign", ...opener },
    el("span", {}, el("b", {}, room.repository), el("span", {}, room.name)),
    el("span", { class: "title" }, title));
  const alarm = { class: "alarm", "aria-label": `${name}: ${say("waitingCount", room.needs.length)}` };
  const door = { class: "enlarge", "data-action": "enlarge", "data-room": room.id, title: `${name}\n${title}` };
  return placed(el("section", { class: "room", "data-key": room.id, "aria-label": name },
    state.enlarged === null && el("button", { ...door, "aria-label": `${say("enlarge")} ${name}: ${title}` }),
    placed(sign, signOf(cell), cell),
    placed(whiteboard(room), board, cell),
    room.needs.length > 0 && placed(
      el("button", { ...alarm, ...opens("questions", room) }, "!"),
      { x: board.x + board.w + 12, y: board.y + 24, w: 26, h: 26 }, cell),
    ...cell.areas.map((area, i) => placed(
      el("button", { class: "area", ...opens("phase", room, area.phase) },
        el("span", {}, el("kbd", {}, `${i + 1}`), term("area", area.phase))),
      area, cell)),
    ...room.agents.map((agent) => character(room, agent, scale))), cell);
}

/** @param {Plan} plan @param {Room[]} rooms */
export function renderOverlay(plan, rooms) {
  const overlay = byId("overlay");
  overlay.style.setProperty("--scale", `${plan.scale}`);
  overlay.dataset.size = plan.scale < 0.5 ? "tiny" : plan.scale < 0.85 ? "small" : "full";
  overlay.toggleAttribute("data-plates", plan.scale >= 0.72);
  overlay.toggleAttribute("data-enlarged", state.enlarged !== null);
  patch(overlay,
    ...rooms.map((room, i) => roomOverlay(room, plan.cells[i], plan.scale)),
    placed(el("div", { id: "supervisor" }, el("span", {}, say("you"))), bodyAt(supervisor)),
    !rooms.length && state.connection === "live" && !isTurnedOff() && el("p", { id: "empty" }, say("empty")));
  actorElements.clear();
  for (const element of overlay.querySelectorAll("button")) {
    if (element.dataset.actor) actorElements.set(element.dataset.actor, element);
  }
}

/** @param {string} key @param {Actor} actor */
export function followActor(key, actor) {
  const element = actorElements.get(key);
  if (element) placed(element, bodyAt(actor), actor.cell);
}

export function followSupervisor() {
  placed(byId("supervisor"), bodyAt(supervisor));
}
