// What the floor shows, and the controls of the header.
import assert from "node:assert/strict";
import { assertFits, contains, enlarge, readView, roomCountIs } from "./probes.mjs";

export const overview = {
  async "the overview fills the window and shows every open room"({ page, rooms, shoot }) {
    await roomCountIs(page, rooms.length);
    await assertFits(page);
    const stage = await page.locator("#stage").boundingBox();
    assert.deepEqual({ width: stage.width, height: stage.y + stage.height }, page.viewportSize());
    assert.equal(await page.locator("#empty").count(), rooms.length ? 0 : 1);
    const shown = await page.locator(".room").evaluateAll((all) => all.map((room) => ({
      repository: room.querySelector(".sign b").textContent,
      title: room.querySelector(".sign .title").textContent,
      score: room.querySelector(".score").textContent,
      alarm: room.querySelector(".alarm") !== null,
      agents: [...room.querySelectorAll(".tag b")].map((name) => name.textContent),
    })));
    assert.deepEqual(shown, rooms.map((room) => ({
      repository: room.repository,
      title: room.title ?? "No task yet",
      score: `${room.criteria.passed}/${room.criteria.total}`,
      alarm: room.needs.length > 0,
      agents: room.agents.map(({ name }) => name),
    })));
    await shoot("overview");
  },

  async "a click enlarges a room, and the button and Escape lead back"({ page, rooms, shoot }) {
    if (!rooms.length) return "skipped";
    const sizes = rooms.map(({ agents }) => agents.length);
    const index = sizes.indexOf(Math.max(...sizes));
    const before = await page.locator(".room").nth(index).boundingBox();
    await enlarge(page, index);
    await roomCountIs(page, 1);
    assert.ok((await page.locator(".room").boundingBox()).height > before.height);
    contains(await page.locator(".sign").textContent(), rooms[index].name);
    await assertFits(page);
    await shoot("enlarged");
    await page.locator("#back").click();
    await roomCountIs(page, rooms.length);
    await page.locator(".enlarge").first().press("Enter");
    await page.locator("#back").waitFor();
    await page.keyboard.press("Escape");
    await page.locator("#back").waitFor({ state: "detached" });
  },

  async "the filter picks one repository"({ page, rooms, snapshot }) {
    assert.equal(await page.locator("#filter option").count(), snapshot.repositories.length + 1);
    for (const { id } of snapshot.repositories) {
      await page.locator("#filter").selectOption(id);
      const expected = rooms.filter((room) => room.repositoryId === id).map((room) => room.repository);
      assert.deepEqual(await page.locator(".sign b").allTextContents(), expected);
    }
    await page.locator("#filter").selectOption("");
    await roomCountIs(page, rooms.length);
  },

  async "closed rooms are under Recently closed"({ page, snapshot }) {
    const closed = snapshot.rooms.filter((room) => room.closedAt !== null);
    await page.locator("#closed").click();
    const text = await readView(page, "Recently closed");
    for (const expected of closed.length ? closed.map(({ name }) => name) : ["Nothing here"]) contains(text, expected);
  },

  async "the table has a row for each room, agent and question"({ page, rooms, shoot }) {
    await page.locator("#tabulate").click();
    assert.ok(await page.locator("#stage").isHidden());
    const rows = (table) => page.locator(`table[data-key=${table}] tbody tr`).count();
    assert.equal(await rows("rooms"), rooms.length);
    for (const list of ["agents", "needs"]) assert.equal(await rows(list), rooms.flatMap((room) => room[list]).length);
    await assertFits(page);
    await shoot("table");
    await page.keyboard.press("t");
    await page.locator("#stage").waitFor();
  },

  async "the language can be switched, and survives a reload"({ page, shoot }) {
    const badge = page.locator("#supervisor");
    assert.equal(await badge.textContent(), "You");
    await page.locator("#language").click();
    assert.equal(await badge.textContent(), "你");
    await page.reload();
    await page.locator("body[data-connection=live]").waitFor();
    assert.equal(await page.locator("html").getAttribute("lang"), "zh-Hant");
    assert.equal(await badge.textContent(), "你");
    await assertFits(page);
    await shoot("chinese");
    await page.keyboard.press("l");
    await readView(page, "工作清單");
    await page.locator("#language").click();
    assert.equal(await badge.textContent(), "You");
  },
};
