// Polls the server for snapshots.
import { update } from "./state.js";

/** Milliseconds. A hidden tab still asks now and then, since its title counts what is waiting. */
const POLL = { visible: 700, hidden: 15000, timeout: 4000 };

let pollTimer = 0;
let polling = false;

/** @returns {Promise<Snapshot | null>} */
async function fetchSnapshot() {
  try {
    const options = { cache: /** @type {const} */ ("no-store"), signal: AbortSignal.timeout(POLL.timeout) };
    const response = await fetch(`/snapshot.json${location.search}`, options);
    const snapshot = response.ok ? await response.json() : null;
    return Array.isArray(snapshot?.rooms) && Array.isArray(snapshot.repositories) ? snapshot : null;
  } catch {
    return null;
  }
}

export async function poll() {
  if (polling) return;
  polling = true;
  clearTimeout(pollTimer);
  const snapshot = await fetchSnapshot();
  polling = false;
  pollTimer = setTimeout(poll, document.hidden ? POLL.hidden : POLL.visible);
  update(snapshot ? { snapshot, connection: "live" } : { connection: "lost" });
}
