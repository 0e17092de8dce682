// What the page knows and what the viewer has chosen. Every part of the page is drawn from this.

/** In the order of a room's areas, and of the keys 1 to 5. */
export const PHASES = ["planning", "implementing", "verifying", "reviewing", "integrating"];

export const state = {
  snapshot: /** @type {Snapshot} */ ({ generatedAt: 0, repositories: [], rooms: [], turnedOff: [] }),
  connection: /** @type {"connecting" | "live" | "lost"} */ ("connecting"),
  /** Why the connection is lost. */
  outage: /** @type {Outage} */ ("stopped"),
  /** A repository's id, or empty for all. */
  filter: "",
  /** @type {string | null} */
  enlarged: null,
  /** @type {View | null} */
  view: null,
  table: false,
  /** The command that was just copied. */
  copied: "",
};

/** Changes the state, and has the page follow. @param {Partial<typeof state>} changes */
export function update(changes) {
  Object.assign(state, changes);
  if (!state.snapshot.repositories.some(({ id }) => id === state.filter)) state.filter = "";
  if (!openRooms().some(({ id }) => id === state.enlarged)) state.enlarged = null;
  dispatchEvent(new Event("statechange"));
}

function filteredRooms() {
  return state.snapshot.rooms.filter((room) => !state.filter || room.repositoryId === state.filter);
}

export function openRooms() {
  return filteredRooms().filter((room) => room.closedAt === null);
}

/** The open rooms, those that wait for an approval first. */
export function roomsByNeed() {
  /** @param {Room} room */
  const rank = (room) => (room.needs[0]?.kind === "approval" ? 0 : 1);
  return openRooms().sort((a, b) => rank(a) - rank(b));
}

/** The latest first. */
export function closedRooms() {
  return filteredRooms().filter((room) => room.closedAt !== null).sort((a, b) => (b.closedAt ?? 0) - (a.closedAt ?? 0));
}
