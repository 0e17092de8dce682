// One listener serves every button: `data-view` opens a view, and `data-action` names one of these actions.
import { byId } from "./dom.js";
import { switchLanguage } from "./language.js";
import { panel, showView } from "./panel.js";
import { stage } from "./scene.js";
import { state, update } from "./state.js";

/** @param {string} room */
export function enlargeRoom(room) {
  update({ enlarged: room });
  // The button that had the focus is gone.
  stage.focus();
}

export function leaveRoom() {
  update({ enlarged: null });
  stage.focus();
}

export function toggleTable() {
  update({ table: !state.table });
  (state.table ? byId("table") : stage).focus();
}

/** @param {HTMLElement} button */
async function copyCommand(button) {
  const code = /** @type {HTMLElement} */ (button.previousElementSibling);
  const command = code.textContent ?? "";
  try {
    await navigator.clipboard.writeText(command);
  } catch {
    // The browser refused, so leave the text selected for the viewer to copy.
    return getSelection()?.selectAllChildren(code);
  }
  update({ copied: command });
  setTimeout(() => state.copied === command && update({ copied: "" }), 2000);
}

/** @type {Record<string, (button: HTMLElement) => void>} */
const ACTIONS = {
  enlarge: (button) => enlargeRoom(button.dataset.room ?? ""),
  back: leaveRoom,
  table: toggleTable,
  language() {
    switchLanguage();
    update({});
  },
  close: () => showView(null),
  copy: copyCommand,
};

export function listenForClicks() {
  addEventListener("click", ({ target }) => {
    // The dialog's parts cover it, so only a click beside it has the dialog itself as its target.
    if (target === panel) return showView(null);
    const button = target instanceof Element && target.closest("button");
    if (!button) return;
    const { view, room, subject, action } = button.dataset;
    if (view) showView({ kind: view, room, subject });
    else if (action) ACTIONS[action](button);
  });
  addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement) update({ filter: target.value });
  });
  panel.addEventListener("cancel", () => showView(null));
}
