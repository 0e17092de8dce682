// Starts Chromium, and opens the page while noting everything that must never happen.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function launch() {
  const executablePath = (process.env.PATH ?? "").split(delimiter)
    .flatMap((folder) => [join(folder, "chromium"), join(folder, "chromium-browser")])
    .find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH: install Debian's package of that name");
  return chromium.launch({ executablePath, args: QUIET });
}

export async function open(browser, url, viewport) {
  const permissions = ["clipboard-read", "clipboard-write"];
  const context = await browser.newContext({ viewport, locale: "en-US", permissions });
  context.setDefaultTimeout(15000);
  const page = await context.newPage();
  const faults = [];
  // Chromium reports a breach of the content security policy as a console error.
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => {
    faults.push(`a script opened a dialog: ${dialog.message()}`);
    dialog.dismiss();
  });
  page.on("request", (request) => {
    const expected = request.url().startsWith("data:") || new URL(request.url()).origin === url.origin;
    if (!expected || request.method() !== "GET") faults.push(`requested ${request.method()} ${request.url()}`);
  });
  await page.goto(url.href);
  await page.locator("body[data-connection=live]").waitFor();
  return { page, faults };
}
