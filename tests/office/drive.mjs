// Drives the Office's page in Chromium, against a running server that has ROOMS open rooms.
// `scripts/lint-page install` installs what it needs.
import assert from "node:assert/strict";
import { join } from "node:path";
import { launch, open } from "./browser.mjs";
import { motion } from "./motion.mjs";
import { overview } from "./overview.mjs";
import { trouble } from "./trouble.mjs";
import { views } from "./views.mjs";

const VIEWPORTS = [{ width: 1280, height: 720 }, { width: 1920, height: 1080 }];
const CHECKS = Object.entries({ ...overview, ...views, ...motion, ...trouble });

if (process.argv.length !== 5) {
  console.error("usage: node tests/office/drive.mjs URL ROOMS SCREENSHOT_DIR");
  process.exit(2);
}
const [url, count, folder] = [new URL(process.argv[2]), Number(process.argv[3]), process.argv[4]];

const response = await fetch(new URL(`/snapshot.json${url.search}`, url));
assert.equal(response.status, 200);
const snapshot = await response.json();
const rooms = snapshot.rooms.filter((room) => room.closedAt === null);
assert.equal(rooms.length, count, "the server's open rooms");

/** The checks share one page, so the first failure ends the visit. */
async function visit(browser, viewport) {
  const label = `${count}-rooms-${viewport.width}`;
  const { page, faults } = await open(browser, url, viewport);
  // Screenshots are slow, so the large window gets only those of the scene.
  const shoot = async (name) => {
    if (viewport !== VIEWPORTS[0] && !["overview", "enlarged", "failure"].includes(name)) return;
    await page.screenshot({ path: join(folder, `${label}-${name}.png`) });
  };
  let passed = 0;
  for (const [name, check] of CHECKS) {
    try {
      if ((await check({ page, faults, snapshot, rooms, shoot })) !== "skipped") passed++;
      await page.unrouteAll({ behavior: "wait" });
      assert.deepEqual(faults, []);
    } catch (error) {
      console.error(`${label}: FAILED: ${name}\n${[error.stack, ...faults].join("\n")}`);
      process.exitCode = 1;
      return shoot("failure");
    }
  }
  console.log(`${label}: ${passed} checks passed; ${CHECKS.length - passed} need more rooms or a question`);
  await page.close();
}

const browser = await launch();
try {
  await Promise.all(VIEWPORTS.map((viewport) => visit(browser, viewport)));
} finally {
  await browser.close();
}
