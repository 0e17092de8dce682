import { listenForClicks } from "./clicks.js";
import { byId } from "./dom.js";
import { poll } from "./feed.js";
import { renderHeader } from "./header.js";
import { listenForKeys } from "./keys.js";
import { renderPanel } from "./panel.js";
import { SUPERVISOR_LOOK, personArt } from "./people.js";
import { blankArt, contextOf } from "./pixels.js";
import { reducedMotion, renderScene, stage } from "./scene.js";
import { renderTable } from "./table.js";

function renderPage() {
  renderHeader();
  renderTable();
  renderScene();
  renderPanel();
}

function drawIcon() {
  const icon = blankArt(32, 32);
  contextOf(icon).drawImage(personArt(SUPERVISOR_LOOK, "down", "stand"), 0, 0);
  byId("icon").setAttribute("href", icon.toDataURL());
}

addEventListener("statechange", renderPage);
new ResizeObserver(renderScene).observe(stage);
reducedMotion.addEventListener("change", renderScene);
document.addEventListener("visibilitychange", () => {
  renderScene();
  if (!document.hidden) poll();
});
listenForClicks();
listenForKeys();
drawIcon();
renderPage();
poll();
