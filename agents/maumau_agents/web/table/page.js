// What every page uses: its elements, the browser's memory, and the server.

import { make } from "../felt/cards.js";

// A server on any free port comes back on another, unless it is given this one.
const AWAY = `The server is away. Run its command again, in the same folder and with
  --port ${location.port}, and play goes on here.`;

export const $ = (id) => document.getElementById(id);

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export const capital = (text) => text.replace(/^you\b/, "You");

export const sentences = (lines) => lines.map((line) => make("li", "", line));

export const addressOf = (id) => `/matches/${encodeURIComponent(id)}/`;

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

/** The server's answer; a refusal is thrown. While it is away, this says so and keeps trying. */
export async function ask(path, fields = {}) {
  const headers = { "Content-Type": "application/json" };
  const request = { method: "POST", headers, body: JSON.stringify(fields) };
  for (;;) {
    const response = await fetch(`/api/${path}`, request).catch(() => null);
    if (response && response.status !== 503) {
      if ($("trouble").textContent === AWAY) warn("");
      if (response.ok) return response.json();
      throw new Error(await response.text());
    }
    warn(AWAY);
    await sleep(1500);
  }
}

/** About a match, as it stood after `move` moves. */
export const askAbout = ({ id, move }, what, fields = {}) =>
  ask(`matches/${encodeURIComponent(id)}/${what}`, { move, ...fields });

export function warn(words) {
  $("trouble").hidden = !words;
  if ($("trouble").textContent !== words) $("trouble").textContent = words;
}

addEventListener("unhandledrejection", (event) => warn(event.reason.message));
addEventListener("pageshow", (event) => event.persisted && location.reload());
