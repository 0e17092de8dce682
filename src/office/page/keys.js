import { enlargeRoom, leaveRoom, toggleTable } from "./clicks.js";
import { byId } from "./dom.js";
import { cardList, showView } from "./panel.js";
import { currentRoom, setOff, stage } from "./scene.js";
import { PHASES, state } from "./state.js";
import { heldDirections } from "./supervisor.js";

/** @type {Record<string, Facing | undefined>} */
const WALKING_KEYS = {
  arrowup: "up", arrowleft: "left", arrowdown: "down", arrowright: "right", w: "up", a: "left", s: "down", d: "right",
};
const SCROLLING_KEYS = ["arrowup", "arrowdown", "pageup", "pagedown", "home", "end"];

/** Under an input method or another script a key has no Latin name, so its place on the keyboard stands in. */
function keyName(/** @type {KeyboardEvent} */ { key, code }) {
  const place = /^(?:Key|Digit)(.)$/.exec(code)?.[1];
  return (place && !/^[ -~]$/.test(key) ? place : key).toLowerCase();
}

/** @param {string} key @returns {View | undefined} */
function viewFor(key) {
  const room = currentRoom();
  if (key === "l") return { kind: "work", room };
  if (key === "q") return { kind: "questions", room };
  if (key === "c") return { kind: "closed" };
  if (key === "?") return { kind: "keys" };
  return /^[1-5]$/.test(key) ? { kind: "phase", room, subject: PHASES[Number(key) - 1] } : undefined;
}

/** @param {string} key @param {EventTarget | null} target @returns {(() => void) | undefined} */
function actionFor(key, target) {
  const view = viewFor(key);
  const facing = WALKING_KEYS[key];
  const room = currentRoom();
  if (view) return () => showView(view);
  if (state.view) return undefined;
  if (key === "t") return toggleTable;
  if (state.table) return key === "escape" ? toggleTable : undefined;
  if (key === "escape" && state.enlarged !== null) return leaveRoom;
  if (key === "enter" && room && !(target instanceof HTMLButtonElement)) return () => enlargeRoom(room);
  return facing && (() => {
    // Enter is now for the room that the Supervisor reaches, not for a button clicked earlier.
    stage.focus();
    setOff(facing);
  });
}

/** The browser scrolls whatever holds the focus. */
function focusList() {
  const list = state.view ? cardList() : state.table ? byId("table") : null;
  if (list && !list.contains(document.activeElement)) list.focus();
}

export function listenForKeys() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = keyName(event);
    // The filter keeps its arrows, Enter and Escape.
    if (event.target instanceof HTMLSelectElement && key.length > 1) return;
    if (SCROLLING_KEYS.includes(key)) focusList();
    const action = actionFor(key, event.target);
    if (!action) return;
    event.preventDefault();
    action();
  });
  addEventListener("keyup", (event) => {
    const at = heldDirections.findIndex((facing) => facing === WALKING_KEYS[keyName(event)]);
    if (at >= 0) heldDirections.splice(at, 1);
  });
  // A key that is let go in another window sends no event here.
  addEventListener("blur", () => heldDirections.splice(0));
}
