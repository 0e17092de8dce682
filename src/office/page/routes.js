// Where feet may go, and how to get from one place in a room to another.

/** @type {Record<Facing, Point>} */
export const HEADINGS = { left: { x: -1, y: 0 }, right: { x: 1, y: 0 }, up: { x: 0, y: -1 }, down: { x: 0, y: 1 } };
const ROUTE_STEP = 6;

/** @param {Rect} rect @param {Point} point */
export function holds(rect, { x, y }) {
  return x >= rect.x && x < rect.x + rect.w && y >= rect.y && y < rect.y + rect.h;
}

/** Only the foot of a piece of furniture is in the way: people pass behind the rest. */
export function isFree(/** @type {Pick<Plan, "floors" | "props">} */ { floors, props }, /** @type {Point} */ point) {
  return floors.some((floor) => holds(floor, point))
    && !props.some(({ x, y, w, h }) => holds({ x: x - 3, y: y + h - 10, w: w + 6, h: 12 }, point));
}

/**
 * The points of a shortest walk around the furniture, or the goal alone if there is no such walk.
 * @param {Plan} plan @param {Cell} cell @param {Point} from @param {Point} goal
 * @returns {Point[]}
 */
export function routeTo(plan, cell, from, goal) {
  const ground = { floors: plan.floors.filter((floor) => holds(cell, floor)), props: cell.props };
  // Searching from the goal leaves each point linked to the one that follows it.
  /** @type {(Point & { next?: Point })[]} */
  const queue = [{ x: goal.x, y: goal.y }];
  const seen = new Set();
  for (const point of queue) {
    if (Math.abs(point.x - from.x) < ROUTE_STEP && Math.abs(point.y - from.y) < ROUTE_STEP) {
      const route = [point];
      for (let next = point.next; next; next = route[route.length - 1].next) route.push(next);
      return route;
    }
    for (const heading of Object.values(HEADINGS)) {
      const step = { x: point.x + heading.x * ROUTE_STEP, y: point.y + heading.y * ROUTE_STEP, next: point };
      const key = `${step.x},${step.y}`;
      if (!seen.has(key) && isFree(ground, step)) queue.push(step);
      seen.add(key);
    }
  }
  return [goal];
}
