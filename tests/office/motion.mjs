// The Supervisor's walk, the agents' walks, and reduced motion.
import assert from "node:assert/strict";
import { middleOf, roomCountIs, serve, until, within } from "./probes.mjs";

const WALKS = [
  ["ArrowRight", "x", 1], ["ArrowLeft", "x", -1], ["d", "x", 1], ["a", "x", -1],
  ["ArrowUp", "y", -1], ["ArrowDown", "y", 1], ["w", "y", -1], ["s", "y", 1],
];

async function hold(page, key, what, holds) {
  await page.keyboard.down(key);
  await until(what, holds);
  await page.keyboard.up(key);
}

function frameOf(page) {
  return page.locator("#figures").evaluate((canvas) => canvas.toDataURL());
}

/** Moves the first agent to a phase, and gives every place where it was seen on its way to that area. */
async function placesOnTheWay({ page, snapshot, rooms }, phase) {
  const changed = structuredClone(snapshot);
  changed.rooms.find(({ id }) => id === rooms[0].id).agents[0].phase = phase;
  const actor = page.locator(".actor").first();
  const area = await page.locator(`.area[data-subject=${phase}]`).first().boundingBox();
  // Noted in the page, so that no step is missed however slow the machine is.
  const places = await actor.evaluateHandle((element) => {
    const seen = new Set();
    new MutationObserver(() => seen.add(element.style.cssText)).observe(element, { attributeFilter: ["style"] });
    return seen;
  });
  await serve(page, changed);
  await until(`the agent is in ${phase}`, async () => within(area, middleOf(await actor.boundingBox())));
  return places.evaluate((seen) => seen.size);
}

export const motion = {
  async "the arrows and WASD walk the Supervisor, who is as large as the agents"({ page, rooms }) {
    const place = () => page.locator("#supervisor").boundingBox();
    for (const [key, axis, sign] of WALKS) {
      const before = await place();
      await page.keyboard.press(key);
      assert.equal(Math.sign((await place())[axis] - before[axis]), sign, key);
    }
    if (rooms.length) {
      const agent = await page.locator(".actor").first().boundingBox();
      assert.ok(Math.abs((await place()).height - agent.height) < 0.1);
    }
  },

  async "the Supervisor enters a room by its door, and leaves an enlarged one the same way"({ page, rooms }) {
    if (!rooms.length) return "skipped";
    await page.reload();
    await roomCountIs(page, rooms.length);
    const room = await page.locator(".room").first().boundingBox();
    const inside = async () => {
      const { x, y, height } = await page.locator("#supervisor").boundingBox();
      return within(room, { x, y: y + height + 2 });
    };
    assert.ok(!(await inside()));
    await hold(page, "ArrowUp", "the Supervisor is in the room", inside);
    await page.keyboard.press("Enter");
    await page.locator("#back").waitFor();
    await hold(page, "ArrowDown", "the overview is back", () => page.locator("#back").isHidden());
    assert.ok(!(await inside()));
  },

  async "an agent walks to the area of its new phase"(visit) {
    if (!visit.rooms.length) return "skipped";
    const phase = visit.rooms[0].agents[0].phase === "planning" ? "implementing" : "planning";
    assert.ok((await placesOnTheWay(visit, phase)) > 3);
  },

  async "reduced motion stills the scene, and agents arrive without walking"(visit) {
    const { page, rooms } = visit;
    const moving = await frameOf(page);
    await until("the scene moves", async () => (await frameOf(page)) !== moving);
    await page.emulateMedia({ reducedMotion: "reduce" });
    if (rooms.length) {
      await serve(page, visit.snapshot);
      await page.waitForResponse(/snapshot/);
      const phase = rooms[0].agents[0].phase === "integrating" ? "verifying" : "integrating";
      assert.ok((await placesOnTheWay(visit, phase)) <= 2);
    } else await page.waitForResponse(/snapshot/);
    const still = await frameOf(page);
    // A poll takes longer than a frame of any animation.
    await page.waitForResponse(/snapshot/);
    assert.ok((await frameOf(page)) === still, "the scene moved");
    assert.equal(await page.evaluate(() => document.getAnimations().length), 0);
    await page.emulateMedia({ reducedMotion: "no-preference" });
  },
};
