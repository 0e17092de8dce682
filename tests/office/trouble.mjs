// Hostile text, values from the future, and a server that goes away.
import assert from "node:assert/strict";
import { SNAPSHOT_URL, assertFits, contains, readView, serve } from "./probes.mjs";

const HOSTILE = `</script><img src=x onerror=alert(1)><marquee>"'&amp; {0} $& \u202e${"W".repeat(300)}`;

function hostileCopy(snapshot, id) {
  const copy = structuredClone(snapshot);
  const room = copy.rooms.find((it) => it.id === id);
  const unheardOf = { phase: "constructor", status: "__proto__" };
  Object.assign(room, { title: HOSTILE, repository: HOSTILE, name: HOSTILE, verify: "MAYBE", ...unheardOf });
  room.needs = [{ kind: "riddle", text: HOSTILE, reason: { kind: "constructor" }, command: HOSTILE }];
  const paths = { narration: { kind: "file", path: HOSTILE }, changedPaths: [HOSTILE], changedCount: 1 };
  Object.assign(room.agents[0], { name: HOSTILE, role: "toString", ...paths, ...unheardOf });
  for (const task of room.tasks) task.title = HOSTILE;
  Object.assign(copy.repositories[0], { name: HOSTILE, problem: HOSTILE });
  return copy;
}

export const trouble = {
  async "hostile text stays text, and unknown values show as unknown"({ page, snapshot, rooms, shoot }) {
    if (!rooms.length) return "skipped";
    const assertHarmless = async () => {
      assert.equal(await page.locator("marquee, img[src=x]").count(), 0);
      await assertFits(page);
    };
    await serve(page, hostileCopy(snapshot, rooms[0].id));
    contains(await page.locator(".problem", { hasText: "marquee" }).textContent(), `Could not read ${HOSTILE}`);
    assert.equal(await page.locator(".sign .title").first().textContent(), HOSTILE);
    contains(await page.locator(".actor").first().textContent(), "Phase unknown");
    await shoot("hostile");
    for (const [opener, title] of [[".board", "Work list"], [".alarm", "Waiting for you"], [".actor", "Agent"]]) {
      await page.locator(opener).first().press("Enter");
      await assertHarmless();
      contains(await readView(page, title), HOSTILE);
    }
    await page.keyboard.press("t");
    contains(await page.locator("#table").textContent(), HOSTILE);
    await assertHarmless();
    await page.keyboard.press("t");
  },

  async "a lost connection is shown, in a view too, until the server is back"({ page, faults, shoot }) {
    await page.route(SNAPSHOT_URL, (route) => route.abort());
    contains(await page.locator("#notices .lost").textContent(), "has stopped or restarted");
    assert.equal(await page.locator("#connection").textContent(), "Offline");
    contains(await page.locator("#stage").evaluate((stage) => getComputedStyle(stage).filter), "grayscale");
    await assertFits(page);
    await shoot("lost");
    await page.keyboard.press("l");
    assert.ok(await page.locator("#panel .lost").isVisible());
    await readView(page, "Work list");
    await page.unroute(SNAPSHOT_URL);
    await page.locator("#notices .lost").waitFor({ state: "detached" });
    assert.equal(await page.locator("#connection").textContent(), "Live");
    // Chromium itself logs each request that was aborted above.
    faults.splice(0, Infinity, ...faults.filter((fault) => !fault.includes("net::ERR_FAILED")));
  },
};
