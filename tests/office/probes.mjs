// Ways to look at the page, and to wait for it, that the checks share.
import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";

export const SNAPSHOT_URL = /\/snapshot\.json/;
export const PHASES = ["planning", "implementing", "verifying", "reviewing", "integrating"];

/** Waits until `holds` gives something true. */
export async function until(what, holds) {
  const deadline = Date.now() + 15000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `gave up waiting until ${what}`);
    await pause(20);
  }
}

export function roomCountIs(page, count) {
  return until(`${count} rooms show`, async () => (await page.locator(".room").count()) === count);
}

export function enlarge(page, index) {
  // A room's corner is bare wall, whatever is in it.
  return page.locator(".enlarge").nth(index).click({ position: { x: 2, y: 2 } });
}

export function contains(text, part) {
  assert.ok(text.includes(part), `${JSON.stringify(part)} is missing from ${JSON.stringify(text)}`);
}

export function middleOf({ x, y, width, height }) {
  return { x: x + width / 2, y: y + height / 2 };
}

export function within(box, { x, y }) {
  return x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
}

export async function assertFits(page) {
  const spills = await page.evaluate(() => {
    const { scrollWidth, scrollHeight } = document.documentElement;
    const outside = [...document.querySelectorAll("#header > *, .room, #supervisor, dialog[open]")].filter((it) => {
      const { left, top, right, bottom } = it.getBoundingClientRect();
      return left < -3 || top < 0 || right > innerWidth + 3 || bottom > innerHeight + 3;
    });
    const scrolls = scrollWidth > innerWidth || scrollHeight > innerHeight;
    return [...(scrolls ? ["the page scrolls"] : []), ...outside.map((it) => it.textContent)];
  });
  assert.deepEqual(spills, []);
}

/** The text of the open view, which must have this title. Closes the view. */
export async function readView(page, title) {
  const view = await page.locator("#panel[open]").evaluate((panel) =>
    ({ title: panel.querySelector("h2").textContent, text: panel.querySelector(".cards").textContent }));
  assert.equal(view.title, title);
  await page.keyboard.press("Escape");
  assert.ok(await page.locator("#panel").isHidden(), "Escape closes the view");
  return view.text;
}

/** Serves this snapshot in the server's place, until the check ends. */
export function serve(page, snapshot) {
  return page.route(SNAPSHOT_URL, (route) => route.fulfill({ json: snapshot }));
}
