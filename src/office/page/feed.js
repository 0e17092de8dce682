// Polls the server for snapshots.
import { update } from "./state.js";

/** Milliseconds. A hidden tab still asks now and then, since its title counts what is waiting. */
const POLL = { visible: 700, hidden: 15000, timeout: 4000 };

let pollTimer = 0;
let polling = false;

/** @returns {Promise<Snapshot | Outage>} */
async function fetchSnapshot() {
  const signal = AbortSignal.timeout(POLL.timeout);
  try {
    const response = await fetch(`/snapshot.json${location.search}`, { cache: "no-store", signal });
    const snapshot = response.ok ? await response.json() : null;
    // Whoever else answers at this address is not our server.
    return Array.isArray(snapshot?.rooms) && Array.isArray(snapshot.repositories) ? snapshot : "stopped";
  } catch {
    return signal.aborted ? "slow" : "stopped";
  }
}

export async function poll() {
  if (polling) return;
  polling = true;
  clearTimeout(pollTimer);
  const answer = await fetchSnapshot();
  polling = false;
  pollTimer = setTimeout(poll, document.hidden ? POLL.hidden : POLL.visible);
  update(typeof answer === "string" ? { outage: answer, connection: "lost" } : { snapshot: answer, connection: "live" });
}
