// One frame of what moves, drawn on a clear canvas above the backdrop.
import { cast, poseOf, stridePose } from "./cast.js";
import { C } from "./palette.js";
import { SUPERVISOR_LOOK, lookOf, personArt } from "./people.js";
import { drawnOnce, sprite, stamp } from "./pixels.js";
import { holds } from "./routes.js";
import { heldDirections, supervisor } from "./supervisor.js";

const haloArt = drawnOnce(() => sprite(30, 11, ({ oval }) => oval(C.gold, 1, 1, 28, 9), C.white));

/** @param {Walker} walker @param {Look} look @param {string} pose @returns {Prop} */
function figureOf({ x, y, facing }, look, pose) {
  return { art: personArt(look, facing, pose), x: x - 16, y: y - 48, w: 32, h: 48 };
}

/** @param {Rect} a @param {Rect} b */
function overlap(a, b) {
  return a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;
}

/**
 * @param {CanvasRenderingContext2D} context @param {number} scale @param {Plan} plan
 * @param {number} time milliseconds; a constant holds everything still
 */
export function paintFigures(context, scale, plan, time) {
  const actors = [...cast.values()];
  const busy = actors.filter(({ agent, route }) => agent.status === "working" && !route.length);
  const people = [
    ...actors.map((actor) => figureOf(actor, lookOf(actor.agent.id), poseOf(actor, time))),
    figureOf(supervisor, SUPERVISOR_LOOK, heldDirections.length ? stridePose(time) : "stand"),
  ];
  const secondFrame = Math.floor(time / 600) % 2 === 1;
  // The backdrop has all the furniture. Only what moves, or may hide someone, is drawn again.
  const props = plan.props.flatMap((prop) => {
    const lit = secondFrame && prop.lit
      && (!prop.phase || busy.some(({ agent, cell }) => agent.phase === prop.phase && holds(cell, prop)));
    if (lit) return [{ ...prop, art: prop.lit ?? prop.art }];
    const hides = people.some((person) => person.y + person.h < prop.y + prop.h && overlap(person, prop));
    return hides ? [prop] : [];
  });
  context.clearRect(0, 0, context.canvas.width, context.canvas.height);
  stamp(context, scale, haloArt(), supervisor.x - 15, supervisor.y - 7);
  for (const { art, x, y } of [...props, ...people].sort((a, b) => a.y + a.h - b.y - b.h)) {
    stamp(context, scale, art, x, y);
  }
}
