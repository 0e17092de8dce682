/** The scene's sixteen colours. */
export const C = {
  ink: "#362b2c",
  bark: "#5f4336",
  walnut: "#8c5d3e",
  oak: "#bb8753",
  honey: "#dcb57e",
  sand: "#ead3a4",
  cream: "#f7ecd2",
  white: "#fffdf6",
  mint: "#c5d3a8",
  sage: "#93ad80",
  pine: "#55765b",
  sky: "#aed3d8",
  slate: "#56738f",
  clay: "#c4634d",
  gold: "#edba4f",
  peach: "#f5c6a2",
};

/**
 * A well-mixed number for a text, so that the same id always looks the same.
 * @param {string} text
 */
export function seedOf(text) {
  let mixed = 2166136261;
  for (let i = 0; i < text.length; i++) mixed = Math.imul(mixed ^ text.charCodeAt(i), 16777619);
  mixed = Math.imul(mixed ^ (mixed >>> 15), 2246822507);
  return (mixed ^ (mixed >>> 13)) >>> 0;
}

/**
 * @template T
 * @param {string} text
 * @param {T[]} choices
 */
export function pick(text, choices) {
  return choices[seedOf(text) % choices.length];
}
