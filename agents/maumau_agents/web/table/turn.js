// The person's move: the cards and buttons on offer, and the hint.

import { chip, isCard, make, spoken, suitName, suitSign } from "../felt/cards.js";
import { announce, button, offer, tell } from "./bar.js";
import { $, askAbout } from "./page.js";

const KEYS = { DRAW: "D", PASS: "P", MAU: "M", MAU_MAU: "M", CATCH: "C" };
const PASSES = { drawn: "Keep it", call: "Say nothing", catch: "Let it go", turn: "Miss the turn" };

let asked = null; // While a move is asked for: the `felt`, `scene` and `match`, and how to `finish`.

const listed = (words) => new Intl.ListFormat("en-GB").format(words);

function said(action) {
  if (isCard(action)) return action;
  return action === "PASS" ? `“${PASSES[asked.match.turn.phase]}”` : spoken(action);
}

/** Resolves to the match after the move. */
export function askPerson(felt, scene, match) {
  return new Promise((resolve) => {
    const finish = (next) => {
      asked = null;
      offer("");
      felt.show(scene);
      resolve(next);
    };
    asked = { felt, scene, match, finish };
    showChoices(match.turn.question);
  });
}

export function choose(action) {
  if (!asked) return;
  const { match, finish } = asked;
  if (match.turn.legal.includes(action)) finish(askAbout(match, "move", { action }));
  else tell(match.turn.refusals[action]);
}

function showChoices(question, notes = {}, best = []) {
  const { felt, scene, match } = asked;
  const { phase, legal } = match.turn;
  const announcing = phase === "call" || phase === "catch";
  felt.show(scene, announcing || phase === "wish" ? {} : { legal, notes, best });
  const buttons = (announcing ? legal.toReversed() : legal)
    .filter((action) => phase === "drawn" || !isCard(action))
    .map((action) => moveButton(action, match.turn, notes[action], best.includes(action)));
  if (legal.length > 1 && !best.length) {
    buttons.push(button("Hint", hint, { classes: "quiet", key: "H" }));
  }
  offer(question, buttons, announcing || phase === "wish");
}

function moveButton(action, { phase, legal }, note, best) {
  const suit = action.at(-1);
  let [content, key] = [[spoken(action)], KEYS[action]];
  if (isCard(action)) content = ["Play ", chip(action)];
  if (action === "PASS") content = [PASSES[phase]];
  if (action === "DRAW" && asked.scene.debt) content = [`Draw ${asked.scene.debt}`];
  if (action === "MAU" && legal.includes("MAU_MAU")) key = "";
  if (phase === "wish") {
    [content, key] = [[suitSign(suit), suitName(suit)], `${legal.indexOf(action) + 1}`];
  }
  const lesser = action === "PASS" || (action === "DRAW" && legal.length > 1) || key === "";
  const kind = phase === "wish" ? "suit" : lesser ? "" : "main";
  if (note) content.push(make("small", "", ` ${note}`));
  const made = button(content, () => choose(action), { classes: kind, key });
  made.classList.toggle("best", best);
  made.dataset.action = action;
  return made;
}

async function hint({ currentTarget }) {
  const mine = asked;
  Object.assign(currentTarget, { disabled: true, textContent: "Thinking…" });
  const advice = await askAbout(mine.match, "hint");
  if (asked !== mine) return;
  if (advice.stale) return mine.finish(advice);
  const notes = Object.fromEntries(advice.moves.map(({ action, chance }) => [action, chance]));
  const judged = (...verdicts) =>
    advice.moves.filter(({ verdict }) => verdicts.includes(verdict)).map(({ action }) => action);
  const best = judged("best", "tied");
  const lead = best.length > 1 ? "are tied" : judged("about as good").length ? "is just ahead" : "is best";
  const rest = judged("about as good", "").map((action) => `${said(action)} ${notes[action]}`);
  // Cards that lie in rows have no room for their chances.
  const crowded = rest.length && $("felt").querySelector(".front.crowded");
  tell(`${crowded ? `Next ${rest.slice(0, 3).join(", ")}. ` : ""}If all play on as ${advice.guide} would:`);
  showChoices(`${listed(best.map(said))} ${lead}, ${notes[best[0]]} to win`, notes, best);
  announce(rest.join(", "));
}
