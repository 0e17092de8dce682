// Takes the README's picture. `tests/it/e2e/picture.rs` holds real sessions at work meanwhile.
import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { launch, open } from "./browser.mjs";

const [address, file] = process.argv.slice(2);
const browser = await launch();
const { page, faults } = await open(browser, new URL(address), { width: 1280, height: 720 });
// Everyone walks to their place first.
await pause(4000);
await page.screenshot({ path: file });
await browser.close();
assert.deepEqual(faults, []);
