// The end of a match: who won, the tally, and what to do next.

import { make, suitSign } from "../felt/cards.js";
import { announce, button, offer } from "./bar.js";
import { $, addressOf, ask, askAbout, capital } from "./page.js";

$("close-ending").onclick = () => ($("ending").hidden = true);

export async function conclude(match, { players, result, seat }, lively) {
  const won = result.winner === seat;
  $("verdict").textContent = won ? "You won the match!" : `${players[result.winner].name} won`;
  $("final-scores").replaceChildren(
    ...players
      .toSorted((one, other) => other.score - one.score)
      .map(({ name, score }) => make("span", "", `${capital(name)} `, make("b", "", `${score}`))),
  );
  $("ending").classList.toggle("won", won);
  $("ending").hidden = false;
  announce($("verdict").textContent);
  if (won && lively && !matchMedia("(prefers-reduced-motion: reduce)").matches) celebrate();

  const again = (harder) => async ({ currentTarget }) => {
    currentTarget.disabled = true;
    const next = await askAbout(match, "rematch", { harder }).finally(() => (currentTarget.disabled = false));
    location.assign(addressOf(next.id));
  };
  offer(result.story[0], [
    button("Play again", again(false), { classes: "main", key: "N" }),
    ...(won && match.harder ? [button(`Try ${match.harder}`, again(true))] : []),
    button(won ? "Review" : "Why did I lose?", () => location.assign("review"), { key: "R" }),
  ]);
  $("tally").textContent = match.original ? "A retry does not count." : tally(await ask("tally"));
}

function tally({ won }) {
  if (won.length < 2) return "";
  const streak = [...won, false].indexOf(false);
  const words = `You have won ${won.filter(Boolean).length} of ${won.length} matches`;
  return streak > 1 ? `${words}, ${streak} in a row.` : `${words}.`;
}

function celebrate() {
  for (let index = 0; index < 36; index++) {
    const sign = $("stage").appendChild(suitSign("CDHS"[index % 4]));
    sign.style.left = `${100 * Math.random()}%`;
    const fall = { translate: "0 110vh", rotate: `${720 * Math.random() - 360}deg` };
    const timing = { duration: 1800 + 1500 * Math.random(), delay: 40 * index, easing: "ease-in" };
    sign.animate([fall], timing).onfinish = () => sign.remove();
  }
}
