// A match at the table: shows each scene in turn, and asks the person or the server for the next.

import { Felt } from "../felt/felt.js";
import { announce, button, link, offer, tellMove } from "./bar.js";
import { conclude } from "./ending.js";
import { $, addressOf, askAbout, recall, remember, sentences, sleep, warn } from "./page.js";
import { clearSheet, writeDown } from "./sheet.js";
import { askPerson, choose } from "./turn.js";

// In milliseconds. A move takes as long as any other, whatever its player could have done.
const GLIDE = 340;
const PAUSE = 480;
const SHOUT = 600;
const SLOW = 5000;
const STALE = "The match had moved on, perhaps in another tab, so that click did nothing.";

const felt = new Felt($("felt"), choose);
let match; // The server's last word.
let scene; // What the table shows.

$("pace").value = recall("pace") ?? 1;
$("pace").onchange = () => remember("pace", Number($("pace").value));
const paced = (milliseconds) => milliseconds * Number($("pace").value);
const roundKey = ({ round }) => `${match.id} ${round}`;

async function run() {
  match = await askAbout({ id: decodeURIComponent(location.pathname.split("/")[2]) }, "status");
  let shown = setTable();
  while (!match.over) {
    // The others think while the last card is still in the air, but wait for the next deal.
    if (match.turn || match.failure || match.scenes.at(-2)?.result) await shown;
    if (match.turn) {
      match = await askPerson(felt, scene, match);
      warn(match.stale ? STALE : "");
    } else {
      if (match.failure) await offerToGoOn();
      [match] = await Promise.all([askOthers(), shown]);
    }
    shown = match.stale ? setTable() : play(match.scenes);
  }
  await shown;
  await conclude(match, scene, paced(1) > 0);
}

function setTable() {
  const { scenes, original } = match;
  $("to-review").hidden = !original;
  $("to-review").href = `${addressOf(original)}review`;
  $("rules").replaceChildren(...sentences(match.rules));
  // A round's result stays until the person has asked for the next round.
  const result = scenes.at(-2)?.result && recall("counted") !== roundKey(scenes.at(-2));
  const coming = result ? 2 : 1;
  clearSheet(scenes[0].players);
  for (const past of scenes.slice(0, -coming)) {
    writeDown(past);
    tellMove(past);
  }
  scene = null;
  offer("");
  return play(scenes.slice(-coming));
}

async function play(scenes) {
  history.replaceState(null, "", addressOf(match.id));
  $("file").textContent = `Every move is saved, in ${match.file}.`;
  if (match.unsaved) warn(`The match could not be saved. Each move tries again. ${match.unsaved}`);
  for (const next of scenes) {
    const pause = next.by !== next.seat ? PAUSE : next.action === "PASS" ? PAUSE / 2 : 0;
    if (scene && next.action && pause) await sleep(paced(pause));
    await show(next);
    const loud = next.reshuffled || ["MAU", "MAU_MAU", "CATCH"].includes(next.action);
    if (loud) await sleep(paced(SHOUT));
    if (next.result && !next.result.ends_match) {
      await pressed(next.result.story[0], "Next round");
      remember("counted", roundKey(next));
    }
  }
}

function show(next) {
  scene = next;
  const goal = match.target > 1 ? `Round ${scene.round} · to ${match.target}` : "One round";
  $("round").textContent = match.original ? `Retry · ${goal}` : goal;
  tellMove(scene);
  announce(scene.story);
  writeDown(scene);
  return felt.show(scene, { glide: paced(GLIDE) });
}

async function pressed(question, words, ...others) {
  await new Promise((press) => {
    offer(question, [button(words, press, { classes: "main", key: "N" }), ...others]);
  });
  offer("");
}

async function askOthers() {
  const slow = setTimeout(() => {
    const { name } = scene.players[scene.mover];
    offer(`Still waiting for ${name}. The match is saved.`, [link("Lobby", "/")]);
  }, SLOW);
  let next;
  try {
    // While a bot works on another page's request, the answer is stale though nothing has moved.
    do next = await askAbout(match, "others", { again: Boolean(match.failure) });
    while (next.stale && next.move === match.move);
  } finally {
    clearTimeout(slow);
  }
  offer("");
  return next;
}

function offerToGoOn() {
  const advice = "The match is saved. Try again now, or after starting the table again.";
  return pressed(`${match.failure} ${advice}`, "Try again", link("Lobby", "/"));
}

run().catch((error) => offer(error.message, [link("Lobby", "/")]));
