// The bar under the table: what has happened, what is asked, and the buttons that answer.

import { make, spokenText, withChips } from "../felt/cards.js";
import { $, capital } from "./page.js";

let byKeyboard = false;

/** For screen readers, which read each addition out. */
export function announce(words) {
  $("spoken").append(make("p", "", spokenText(words)));
  if ($("spoken").children.length > 20) $("spoken").firstChild.remove();
}

export function tell(words) {
  $("caption").replaceChildren(...withChips(capital(words)));
  announce(words);
}

/** The person's own move stays in sight, since the reason for a pass takes a moment to read. */
export function tellMove({ story, by, seat, action, result }) {
  const own = $("own-move");
  if (by === seat) own.replaceChildren(...withChips(story.replace(/^you/, "Your last move:")));
  if (!action || result) own.replaceChildren();
  own.classList.toggle("repeated", by === seat);
  $("caption").replaceChildren(...withChips(action ? `Last move: ${story}` : capital(story)));
}

/** A button that `key` presses too. */
export function button(content, press, { classes = "", key = "" } = {}) {
  const made = make("button", `button ${classes}`, ...[content].flat());
  if (key) {
    made.setAttribute("aria-keyshortcuts", key);
    made.append(Object.assign(make("kbd", "", key), { ariaHidden: "true" }));
  }
  return Object.assign(made, { onclick: press });
}

export const link = (words, href) => Object.assign(make("a", "button", words), { href });

export function offer(question, buttons = [], urgent = false) {
  $("question").replaceChildren(...withChips(capital(question)));
  $("choices").replaceChildren(...buttons);
  $("bar").classList.toggle("urgent", urgent);
  if (question) announce(question);
  if (byKeyboard && !document.querySelector(":popover-open")) choices()[0]?.focus();
}

const choices = () => [...document.querySelectorAll("#felt .front .legal, #choices .button")];

addEventListener("pointerdown", () => (byKeyboard = false));
addEventListener("keydown", (event) => {
  byKeyboard = true;
  const elsewhere = event.target.matches("select") || document.querySelector(":popover-open");
  if (elsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step) {
    const all = choices();
    const now = all.indexOf(document.activeElement);
    all.at(now < 0 ? 0 : (now + step) % all.length)?.focus();
  } else if (!event.repeat) {
    const key = event.key.toUpperCase();
    choices().find((choice) => choice.getAttribute("aria-keyshortcuts") === key)?.click();
  }
});
