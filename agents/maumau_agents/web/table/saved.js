// The lobby's list of saved matches.

import { make } from "../felt/cards.js";
import { $, addressOf, ask } from "./page.js";

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

const link = (classes, words, href) => Object.assign(make("a", classes, words), { href });

function row({ id, time, opponents, scores, winner, retry, problem }) {
  const facts = [DATE.format(1000 * time)];
  if (scores) facts.push(scores.join("\u00a0:\u00a0"), winner === null ? "unfinished" : winner ? "lost" : "won");
  const title = opponents ? link("", `Against ${opponents.join(", ")}`, addressOf(id)) : id;
  const words = make("div", "", make("b", "", title), make("small", "", facts.join(" · ")));
  if (retry) words.firstChild.append(" ", make("span", "tag", "Retry"));
  if (problem) return make("li", "", words, make("small", "problem", problem));
  if (winner === null) return make("li", "", words, link("button main", "Go on", addressOf(id)));
  return make("li", "", words, link("button", "Review", `${addressOf(id)}review`));
}

async function listMore() {
  $("more").disabled = true;
  const { matches, total } = await ask("matches", { start: $("matches").children.length });
  $("matches").append(...matches.map(row));
  const left = total - $("matches").children.length;
  Object.assign($("more"), { disabled: false, hidden: left <= 0, textContent: `Older matches (${left})` });
  $("saved").hidden = !total;
}

$("more").onclick = listMore;
listMore();
