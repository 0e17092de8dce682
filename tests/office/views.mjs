// The views, by click and by key.
import assert from "node:assert/strict";
import { PHASES, assertFits, contains, enlarge, readView, until } from "./probes.mjs";

const AREAS = ["Planning", "Development", "Verification", "Review", "Integration"];

function workOf(room) {
  const changedTests = room.tasks.flatMap((task) => task.changedTests.flatMap(({ reason }) => [reason, "1 changed test"]));
  return room.tasks.length ? [...room.tasks.map(({ title }) => title), ...changedTests] : [room.name];
}

async function assertView(page, title, expected) {
  const text = await readView(page, title);
  for (const part of expected.length ? expected : ["Nothing here"]) contains(text, part);
}

function assertPhaseView(page, rooms, index) {
  const present = rooms.flatMap((room) => [...room.tasks, ...room.agents]).filter((it) => it.phase === PHASES[index]);
  return assertView(page, AREAS[index], present.map((it) => it.title ?? it.name));
}

/** A point on an area's floor that no character or label covers. Runs in the page. */
function barePointOf(area) {
  const { left, top, width, height } = area.getBoundingClientRect();
  const points = [0.5, 0.1, 0.3, 0.7, 0.9].flatMap((x) => [0.5, 0.7].map((y) => [left + x * width, top + y * height]));
  return points.find((point) => document.elementFromPoint(...point) === area);
}

export const views = {
  async "from the hallway, L, 1 to 5 and Q cover every room"({ page, rooms }) {
    await page.keyboard.press("l");
    await assertView(page, "Work list", rooms.flatMap(workOf));
    for (const index of PHASES.keys()) {
      await page.keyboard.press(`${index + 1}`);
      await assertPhaseView(page, rooms, index);
    }
    await page.keyboard.press("Q");
    await assertView(page, "Waiting for you", rooms.flatMap((room) => room.needs.map(({ text }) => text)));
    await page.keyboard.press("?");
    await assertView(page, "Keys", ["Walk the Supervisor"]);
  },

  async "a button closes the view"({ page, shoot }) {
    await page.locator("#work").click();
    await assertFits(page);
    await shoot("work");
    await page.locator("[data-action=close]").click();
    await page.locator("#panel").waitFor({ state: "hidden" });
  },

  async "a ! opens the full question, with a command to copy"({ page, rooms, shoot }) {
    const index = rooms.findIndex((room) => room.needs[0]?.command);
    if (index < 0) return "skipped";
    const [{ text, command }] = rooms[index].needs;
    await page.locator(".room").nth(index).locator(".alarm").click();
    await page.locator("[data-action=copy]").first().click();
    await page.getByText("Copied").first().waitFor();
    await until("the command is copied", () => page.evaluate(
      async (expected) => (await navigator.clipboard.readText()) === expected, command));
    await shoot("question");
    await assertView(page, "Waiting for you", [text, command]);
  },

  async "the whiteboard and a character open their views, in the overview and enlarged"({ page, rooms, shoot }) {
    if (!rooms.length) return "skipped";
    const [room] = rooms;
    const [agent] = room.agents;
    for (const enlarged of [false, true]) {
      if (enlarged) await enlarge(page, 0);
      await page.locator(".board").first().click();
      await assertView(page, "Work list", workOf(room));
      await page.locator(".actor").first().click();
      if (enlarged) await shoot("agent");
      await assertView(page, "Agent", [agent.name, agent.harness, ...agent.changedPaths, ...agent.commands]);
    }
    await page.keyboard.press("Escape");
  },

  async "in an enlarged room, each area and the keys cover that room alone"({ page, rooms }) {
    if (!rooms.length) return "skipped";
    await enlarge(page, rooms.length - 1);
    for (const index of PHASES.keys()) {
      await page.mouse.click(...await page.locator(".area").nth(index).evaluate(barePointOf));
      await assertPhaseView(page, rooms.slice(-1), index);
    }
    await page.keyboard.press("l");
    const { repository, name } = rooms.at(-1);
    assert.deepEqual([...new Set(await page.locator("#panel .where").allTextContents())], [`${repository} · ${name}`]);
    await readView(page, "Work list");
    await page.keyboard.press("Tab");
    assert.ok(await page.locator(".room :focus").isVisible(), "Tab stays among the room's controls");
    await page.keyboard.press("Escape");
  },
};
