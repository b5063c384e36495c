// What every part of the page uses: its elements, and the server.

import { make } from "./cards.js";

export const $ = (id) => document.getElementById(id);

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export const capital = (text) => text.replace(/^you\b/, "You");

/** The rules as list items, with the calls as they are said. */
export const sentences = (lines) =>
  lines.map((line) => make("li", "", line.replace(/MAU_MAU/g, "Mau Mau").replace(/MAU/g, "Mau")));

/** The server's refusal, in words for the person. */
export class Refusal extends Error {}

/** The server's answer. While it is away, as during a restart, this says so and keeps trying. */
export async function ask(path, body = null) {
  const request = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  for (;;) {
    const response = await fetch(path, request ?? {}).catch(() => null);
    const away = !response || response.status === 503;
    warn(away ? "The server is away. Start maumau play --browser again, and play goes on." : "");
    if (response?.ok) return response.json();
    if (!away) throw new Refusal(await response.text());
    await sleep(1500);
  }
}

export function warn(words) {
  $("trouble").hidden = !words;
  if ($("trouble").textContent !== words) $("trouble").textContent = words;
}
