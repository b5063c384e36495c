// What the browser keeps between visits: the pace, and which matches were won.

export function recall(key) {
  try {
    return JSON.parse(localStorage[key]);
  } catch {
    return null;
  }
}

export function remember(key, value) {
  try {
    localStorage[key] = JSON.stringify(value);
  } catch {
    // A browser that stores nothing forgets.
  }
}

/** Counts each match once, and puts the tally into words. */
export function noteResult(id, won) {
  const results = { ...recall("results"), [id]: won };
  remember("results", results);
  const all = Object.values(results);
  const streak = all.length - 1 - all.lastIndexOf(false);
  const tally = `You have won ${all.filter(Boolean).length} of ${all.length} matches`;
  return all.length < 2 ? "" : streak > 1 ? `${tally}, ${streak} in a row.` : `${tally}.`;
}
