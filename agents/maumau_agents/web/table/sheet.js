// What is written down beside the table: the score sheet and the moves.

import { make, withChips } from "../felt/cards.js";
import { $, capital } from "./page.js";

const MOVES_KEPT = 60;

export function clearSheet(players) {
  const heads = ["#", ...players.map(({ name }) => name)].map((name) => make("th", "", name));
  $("sheet").replaceChildren(make("thead", "", make("tr", "", ...heads)), make("tbody"));
  $("log").replaceChildren();
}

export function writeDown({ story, result, round, players }) {
  $("log").prepend(make("li", "", ...withChips(capital(story))));
  if (result) {
    $("log").prepend(make("li", "result", capital(result.story[0])));
    const cells = players.map(({ score }, seat) =>
      seat === result.winner
        ? make("td", "won", `${score}`, make("small", "", ` +${result.points}`))
        : make("td", "", `${score}`),
    );
    const row = make("tr", "", make("th", "", `${round}`), ...cells);
    $("sheet").tBodies[0].append(row);
    $("sheet-holder").scrollTop = $("sheet").offsetHeight;
  }
  while ($("log").children.length > MOVES_KEPT) $("log").lastChild.remove();
}
