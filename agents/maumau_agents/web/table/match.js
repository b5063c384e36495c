// A match at the table: shows each scene in turn, and asks the person to move.

import { announce, button, offer, tell } from "./bar.js";
import { chip, isCard, make, spoken, suitName, suitSign } from "./cards.js";
import { Felt } from "./felt.js";
import { noteResult, recall, remember } from "./memory.js";
import { $, ask, capital, sentences, sleep, warn } from "./page.js";
import { clearSheet, writeDown } from "./sheet.js";

// In milliseconds. A move takes as long as any other, whatever its player could have done.
const GLIDE = 340;
const PAUSE = 480;
const SHOUT = 600;
const KEYS = { DRAW: "D", PASS: "P", MAU: "M", MAU_MAU: "M", CATCH: "C" };
const PASSES = { drawn: "Keep it", call: "Say nothing", catch: "Let it go", turn: "Miss the turn" };

const felt = new Felt($("felt"), (action) => choose(action));
let visit = 0; // Counts the times that the person sat down, so that an older one stops.
let match; // The server's last word.
let scene; // What the table shows.
let answer = null; // Takes the person's move, while one is asked for.

$("pace").value = recall("pace") ?? 1;
$("pace").onchange = () => remember("pace", Number($("pace").value));
const paced = (milliseconds) => milliseconds * Number($("pace").value);
const percent = (chance) => `${Math.round(100 * chance)}%`;
const said = (action) => (isCard(action) ? action : spoken(action));
const position = () => ({ match: match.id, move: match.move });

export function leaveTable() {
  visit++;
  answer = null;
}

export async function sitDown(start) {
  const mine = ++visit;
  // Once the person has left the table, whatever this visit waits for never comes.
  const here = async (promise) => {
    const value = await promise;
    return mine === visit ? value : new Promise(() => {});
  };
  match = start;
  setTable();
  let shown = show(match.scenes.at(-1));
  while (!match.over && !match.broken) {
    if (match.turn) {
      await here(shown);
      const action = await here(askPerson(match.turn));
      match = await here(ask("move", { ...position(), action }));
    } else {
      // The others think while the person's card is still in the air.
      [match] = await here(Promise.all([ask("others", position()), shown]));
    }
    if (match.stale) return sitDown(match);
    warn(match.warning);
    shown = play(match.scenes, here);
  }
  await here(shown);
  if (match.over) conclude(here);
  else offer(match.broken, [newTable("main")]);
}

function setTable() {
  $("ending").hidden = true;
  $("to-review").hidden = !match.retried;
  $("rules").replaceChildren(...sentences(match.rules));
  $("file").textContent = `Every move is saved, in ${match.id}.`;
  clearSheet(match.scenes[0].players);
  match.scenes.slice(0, -1).forEach(writeDown);
  offer("");
  warn(match.warning);
}

function show(next) {
  scene = next;
  const goal = match.target > 1 ? `Round ${scene.round} · to ${match.target}` : "One round";
  $("round").textContent = goal;
  tell(scene.story);
  writeDown(scene);
  return felt.show(scene, { glide: paced(GLIDE) });
}

async function play(scenes, here) {
  for (const next of scenes) {
    if (next.by !== next.seat && next.by !== null) await here(sleep(paced(PAUSE)));
    if (next.by === next.seat && next.action === "PASS") await here(sleep(paced(PAUSE / 2)));
    await here(show(next));
    if (["MAU", "MAU_MAU", "CATCH"].includes(next.action)) await here(sleep(paced(SHOUT)));
    if (next.result && !next.result.ends_match) {
      await here(
        new Promise((goOn) => {
          offer(next.result.story[0], [button("Next round", goOn, { classes: "main", key: "N" })]);
        }),
      );
      offer("");
    }
  }
}

// The person's move

function askPerson(turn) {
  showChoices(turn, turn.question);
  return new Promise((resolve) => (answer = resolve));
}

function showChoices(turn, question, chances = []) {
  const { phase, legal } = turn;
  const notes = Object.fromEntries(chances.map(({ action, chance }) => [action, percent(chance)]));
  const best = chances.slice(0, 1).map(({ action }) => action);
  const announcing = phase === "call" || phase === "catch";
  felt.show(scene, announcing || phase === "wish" ? {} : { legal, notes, best });
  const buttons = (announcing ? legal.toReversed() : legal)
    .filter((action) => phase === "drawn" || !isCard(action))
    .map((action) => moveButton(action, turn, notes[action], best.includes(action)));
  if (legal.length > 1 && !announcing && !chances.length) {
    buttons.push(button("Hint", hint, { classes: "quiet", key: "H" }));
  }
  offer(question, buttons, announcing || phase === "wish");
}

function moveButton(action, { phase, legal }, note, best) {
  const suit = action.at(-1);
  let [content, key] = [[spoken(action)], KEYS[action]];
  if (isCard(action)) content = ["Play ", chip(action)];
  if (action === "PASS") content = [PASSES[phase]];
  if (action === "DRAW" && scene.debt) content = [`Draw ${scene.debt}`];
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

function choose(action) {
  if (!answer) return;
  if (!match.turn.legal.includes(action)) {
    tell(match.turn.refusals[action]);
    return;
  }
  const take = answer;
  answer = null;
  offer("");
  felt.show(scene);
  take(action);
}

async function hint({ currentTarget }) {
  const asked = match;
  Object.assign(currentTarget, { disabled: true, textContent: "Thinking…" });
  const advice = await ask("hint", position());
  if (match !== asked || !answer) return;
  if (advice.stale) return sitDown(advice);
  const [first, ...others] = advice.chances;
  const lead = others.every(({ worse }) => worse) ? "is best" : "is just ahead";
  const verdict = `${said(first.action)} ${lead}, ${percent(first.chance)} to win`;
  const rest = others.map(({ action, chance }) => `${said(action)} ${percent(chance)}`);
  // Cards that lie in rows have no room for their chances.
  const next = $("felt").querySelector(".front.crowded") ? `Next ${rest.slice(0, 3).join(", ")}. ` : "";
  tell(`${next}If all play on as ${advice.guide} would:`);
  showChoices(match.turn, verdict, advice.chances);
  announce(rest.join(", "));
}

// The end

const newTable = (classes = "") => button("New table", () => (location.hash = "#lobby"), { classes });

function conclude(here) {
  const { players, result, seat } = scene;
  const won = result.winner === seat;
  $("verdict").textContent = won ? "You won the match!" : `${players[result.winner].name} won`;
  $("final-scores").replaceChildren(
    ...players
      .toSorted((one, other) => other.score - one.score)
      .map(({ name, score }) => make("span", "", make("b", "", `${score}`), capital(name))),
  );
  $("tally").textContent = match.retried ? "" : noteResult(match.id, won);
  $("ending").classList.toggle("won", won);
  $("ending").hidden = false;
  announce($("verdict").textContent);
  if (won && paced(1) && !matchMedia("(prefers-reduced-motion: reduce)").matches) celebrate();
  offerMore(won, here);
}

function offerMore(won, here) {
  const again = (harder) => async () => {
    offer("");
    sitDown(await here(ask("rematch", { ...position(), harder })));
  };
  const look = () => review(here).finally(() => offerMore(won, here));
  offer(scene.result.story[0], [
    button("Play again", again(false), { classes: "main", key: "N" }),
    won && match.harder ? button(`Try ${match.harder}`, again(true)) : newTable(),
    button(won ? "Review" : "Why did I lose?", look, { key: "R" }),
  ]);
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

async function review(here) {
  const bar = Object.assign(make("progress"), { ariaLabel: "The review's progress" });
  offer("Looking at each of your moves…", [bar]);
  for (;;) {
    const work = await here(ask("review", position()));
    if (work.stale) return location.reload();
    if (work.ready) break;
    if (work.total) Object.assign(bar, { max: work.total, value: work.done });
    await sleep(250);
  }
  location.assign("review");
}
