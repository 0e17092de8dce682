// Plays one story against a real server, which it turns off and restarts with the product's own commands.
// `tests/it/office/browser.rs` sets the scene, and starts this in the first repository.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { launch, open } from "./browser.mjs";
import { assertFits, contains, enlarge, readView, until } from "./probes.mjs";

const [folder, longTitle] = process.argv.slice(2);
const VIEWPORT = { width: 1280, height: 720 };
/** English words that our sentences cannot do without, and that no name in the scene has. */
const ENGLISH_WORDS = /\b(the|is|has|was|and|for|its|no|not|work|task|unknown|none|plan|whole|discarded|ended)\b(?!-)/i;

function run(command) {
  return execSync(command, { encoding: "utf8", input: "y\n" });
}

function address() {
  return new URL(JSON.parse(run("agent-ops office --no-open --json")).data.url);
}

function shoot(page, name) {
  return page.screenshot({ path: join(folder, `truth-${name}.png`) });
}

function isInSight(row) {
  return row.evaluate((it) => {
    const { top, bottom } = it.getBoundingClientRect();
    const sight = it.closest(".cards, #table").getBoundingClientRect();
    return top >= sight.top - 1 && bottom <= sight.bottom + 1;
  });
}

/** Where a row stands once the scrolling has come to rest. */
async function restingPlace(row) {
  for (let last; ; await pause(120)) {
    const { y } = await row.boundingBox();
    if (y === last) return y;
    last = y;
  }
}

async function assertEveryRowIsReached(page, rows) {
  assert.ok(!(await isInSight(rows.last())), "the list is long");
  await page.keyboard.press("End");
  await until("End shows the last row", () => isInSight(rows.last()));
  await restingPlace(rows.last());
  await page.keyboard.press("Home");
  await until("Home shows the first row", () => isInSight(rows.first()));
  for (const key of ["ArrowDown", "PageDown"]) {
    const before = await restingPlace(rows.first());
    await page.keyboard.press(key);
    await until(`${key} scrolls`, async () => (await rows.first().boundingBox()).y < before);
  }
  await restingPlace(rows.first());
  await page.mouse.move(VIEWPORT.width / 2, VIEWPORT.height / 2);
  await page.mouse.wheel(0, 100000);
  await until("the wheel shows the last row", () => isInSight(rows.last()));
}

/** `change` adds a row above the one that is being read. */
async function assertPlaceIsKept(page, rows, change) {
  await page.mouse.wheel(0, -150);
  await pause(200);
  const count = await rows.count();
  const row = await rows.nth(count - 4).elementHandle();
  const before = await restingPlace(row);
  const focused = await page.evaluateHandle(() => document.activeElement);
  change();
  await until("the new row shows", async () => (await rows.count()) > count);
  assert.ok(Math.abs((await restingPlace(row)) - before) <= 1, "the row has not moved");
  assert.ok(await focused.evaluate((it) => it === document.activeElement && it.closest(".cards") !== null));
}

async function namesAndTitlesCanBeRead(page) {
  assert.deepEqual(await page.locator("#filter option").allTextContents(), ["All repositories", "home/repo", "fork/repo"]);
  assert.deepEqual([...new Set(await page.locator(".sign b").allTextContents())], ["home/repo", "fork/repo"]);
  await shoot(page, "overview");
  await enlarge(page, (await page.locator(".sign .title").allTextContents()).indexOf(longTitle));
  await shoot(page, "enlarged");
  await page.locator(".sign").press("Enter");
  const title = page.locator("#panel h3", { hasText: longTitle });
  assert.ok(await title.evaluate((it) => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight));
  await shoot(page, "title");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Escape");
}

async function discardedWorkSaysWhereItIs(page) {
  await page.keyboard.press("c");
  await shoot(page, "closed");
  const text = await readView(page, "Recently closed");
  for (const part of ["discarded", "refs/agent-ops/rescue/dropped-", "ended, unfinished"]) contains(text, part);
  assert.ok(!text.includes("PASS"), text);
}

async function longListsScroll(page) {
  await page.locator("#work").click();
  const cards = page.locator("#panel article");
  await assertEveryRowIsReached(page, cards);
  await cards.last().locator("button").last().focus();
  await assertPlaceIsKept(page, cards, () =>
    run("cd .worktrees/many && agent-ops task create --session many --title More --criterion a --criterion b"));
  await shoot(page, "work");
  await page.keyboard.press("Escape");

  await page.locator(".actor[aria-label^=many]").press("Enter");
  const files = page.locator("#panel li");
  assert.equal(await files.count(), 80);
  await assertEveryRowIsReached(page, files);
  await assertPlaceIsKept(page, files, () => writeFileSync(".worktrees/many/a.txt", "new"));
  await shoot(page, "files");
  await page.keyboard.press("Escape");

  await page.keyboard.press("t");
  await assertEveryRowIsReached(page, page.locator("#table tbody tr"));
  await page.keyboard.press("t");
}

/** All that shows or is read out, but for commands and the original messages that are folded away. */
function ownWords(page) {
  return page.evaluate(() => {
    const copy = document.body.cloneNode(true);
    for (const it of copy.querySelectorAll("script, noscript, code, kbd, details pre")) it.remove();
    const labels = [...copy.querySelectorAll("[title], [aria-label]")].flatMap((it) => [it.title, it.ariaLabel]);
    const texts = [copy, ...copy.querySelectorAll("*")].flatMap((it) => [...it.childNodes].map((node) => node.nodeValue));
    return [document.title, ...labels, ...texts].filter(Boolean);
  });
}

/** The scene has only some of the reasons that the server can give. */
function assertEveryReasonIsWorded() {
  const source = (file) => readFileSync(new URL(`../../src/${file}`, import.meta.url), "utf8");
  const [variants] = /enum Reason \{[^]*?\n\}/.exec(source("status/reason.rs"));
  const kinds = variants.match(/(?<=^ {4})[A-Z]\w+/gm).map((name) => name.replace(/\B[A-Z]/g, "-$&").toLowerCase());
  assert.deepEqual(kinds.filter((kind) => !source("office/page/reasons.js").includes(`"${kind}": (`)), ["asked"]);
}

async function allIsTranslated(page) {
  assertEveryReasonIsWorded();
  await page.locator("#language").click();
  for (const key of ["q", "c", "l", "1", "2", "?", "t"]) {
    await page.keyboard.press(key);
    assert.deepEqual((await ownWords(page)).filter((words) => ENGLISH_WORDS.test(words)), [], `after ${key}`);
    if ("qt".includes(key)) await shoot(page, `chinese-${key}`);
    await page.keyboard.press("Escape");
  }
  await page.locator("#language").click();
}

async function aRestartIsTold(browser, page) {
  rmSync("../.agent-ops/state/office/office.json");
  const notice = page.locator("#notices .lost");
  contains(await notice.textContent(), "has stopped or restarted");
  await shoot(page, "stopped");
  const printed = run(await notice.locator("code").textContent());
  return (await open(browser, new URL(/http\S+/.exec(printed)[0]), VIEWPORT)).page;
}

async function turningOffIsTold(page) {
  run("agent-ops update --yes --office off && cd ../fork/repo && agent-ops update --yes --office off");
  await page.locator("body[data-connection=off]").waitFor();
  const notices = page.locator("#notices .off");
  await until("both are named", async () => (await notices.count()) === 2);
  await assertFits(page);
  await shoot(page, "off");
  const notice = notices.filter({ hasText: `turned off in ${process.cwd()}.` });
  const command = await notice.locator("code").textContent();

  // It still says so when the server has left.
  rmSync("../.agent-ops/state/office/office.json", { force: true });
  await page.waitForEvent("requestfailed");
  await pause(100);
  assert.equal(await page.locator("#connection").textContent(), "Turned off");
  assert.equal(await page.locator(".lost").count(), 0);
  writeFileSync("../offered.sh", command);
  contains(run("script -qec 'sh ../offered.sh' /dev/null"), "The Office is at");
}

const browser = await launch();
try {
  const { page, faults } = await open(browser, address(), VIEWPORT);
  for (const check of [namesAndTitlesCanBeRead, discardedWorkSaysWhereItIs, longListsScroll, allIsTranslated]) {
    await check(page);
    assert.deepEqual(faults, []);
  }
  const reopened = await aRestartIsTold(browser, page);
  await page.close();
  await turningOffIsTold(reopened);
} finally {
  await browser.close();
}
