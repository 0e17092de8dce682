// The only way that data enters the document: as text nodes and attribute values, never as markup.

/** @typedef {Node | string | null | undefined | false} Child */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} tag @param {Record<string, string | undefined>} attributes @param {...Child} children */
export function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value !== undefined) element.setAttribute(name, value);
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {Node} node */
function identityOf(node) {
  return `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.key : ""}`;
}

/** @param {Node} old @param {Node} fresh */
function patchNode(old, fresh) {
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // What the viewer has unfolded stays so.
  const dropped = old.getAttributeNames().filter((name) => name !== "open" && !fresh.hasAttribute(name));
  for (const name of dropped) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The content security policy refuses a style that is set as an attribute.
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  patch(old, ...fresh.childNodes);
}

/**
 * Makes an element's children look like these, keeping the nodes that it has. Focus, a selection and a click
 * that is under way thus survive each new snapshot. `data-key` tells siblings apart.
 * @param {HTMLElement} parent @param {...Child} children
 */
export function patch(parent, ...children) {
  const spare = [...parent.childNodes];
  const nodes = children.flatMap((child) => {
    if (!child) return [];
    const fresh = typeof child === "string" ? new Text(child) : child;
    const identity = identityOf(fresh);
    const at = spare.findIndex((old) => identityOf(old) === identity);
    if (at < 0) return [fresh];
    patchNode(spare[at], fresh);
    return spare.splice(at, 1);
  });
  for (const old of spare) old.remove();
  nodes.forEach((node, i) => {
    if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
}

/**
 * Redraws a list so that the row which is being read stays where it is, and the focus stays in the list.
 * @param {HTMLElement | null} list @param {() => void} redraw
 */
export function keepingPlace(list, redraw) {
  if (!list) return redraw();
  const focused = list.contains(document.activeElement) && /** @type {HTMLElement} */ (document.activeElement);
  const places = list.scrollTop > 0 ? rowsInSight(list) : [];
  redraw();
  // A row that has left its neighbours is no landmark, so the middle shift counts.
  const shifts = places.filter(({ row }) => row.isConnected)
    .map(({ row, top }) => row.getBoundingClientRect().top - top).sort((a, b) => a - b);
  const shift = shifts[Math.floor(shifts.length / 2)] ?? 0;
  if (Math.abs(shift) >= 1) list.scrollTop += shift;
  if (focused && document.activeElement !== focused) (focused.isConnected ? focused : list).focus({ preventScroll: true });
}

/** @param {HTMLElement} list */
function rowsInSight(list) {
  const sight = list.getBoundingClientRect();
  return [...list.querySelectorAll("article:not(:has(li)), li, tbody tr")].flatMap((row) => {
    const { top, bottom } = row.getBoundingClientRect();
    return bottom > sight.top && top < sight.bottom ? [{ row, top }] : [];
  });
}
