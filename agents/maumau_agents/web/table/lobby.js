// Setting a table up: its size, the opponents and the rules.

import { cardFace, make } from "./cards.js";
import { $, Refusal, ask, sentences } from "./page.js";

let lobby; // What the server offers.
let chosen; // `opponents` as indices into the levels, and the `rules` as text by field.
let asked = 0;

function option(group, title, detail, checked, choose) {
  const input = Object.assign(make("input"), { type: "radio", name: group, checked });
  input.onchange = () => change(choose, input);
  return make("label", "option", input, make("b", "", title), make("small", "", detail));
}

function select(choices, value) {
  const made = make("select", "", ...choices.map(([key, words]) => new Option(words, key)));
  return Object.assign(made, { value });
}

function houseRule({ field, label, choices }) {
  const value = chosen.rules[field];
  const flag = value === "true" || value === "false";
  const input = choices ? select(choices, value) : Object.assign(make("input"), { value });
  if (flag) Object.assign(input, { type: "checkbox", checked: value === "true" });
  input.name = field;
  input.onchange = () => {
    chosen.rules[field] = flag ? `${input.checked}` : input.value;
    drawPresets();
    describe();
  };
  return make("label", "", make("span", "", label), input);
}

function seat(level, index) {
  const input = select(lobby.levels.map(({ title }, each) => [each, title]), level);
  input.name = `seat-${index}`;
  input.onchange = () => change(() => (chosen.opponents[index] = Number(input.value)), input);
  const last = index === chosen.opponents.length - 1;
  return make("label", "", index ? (last ? "On your right" : "Opposite") : "On your left", input);
}

/** Draws the form anew, and keeps the keyboard where it was. */
function change(choose, input) {
  choose();
  draw();
  document.querySelector(`[name="${input.name}"]:is(:checked, select)`)?.focus();
}

function drawPresets() {
  const inForce = (rules) => Object.keys(rules).every((key) => rules[key] === chosen.rules[key]);
  $("presets").replaceChildren(
    ...lobby.presets.map(({ title, detail, rules }) =>
      option("preset", title, detail, inForce(rules), () => (chosen.rules = { ...rules })),
    ),
  );
}

function draw() {
  const { opponents } = chosen;
  $("sizes").replaceChildren(
    ...[1, 2, 3].map((others) =>
      option("size", `${others + 1} players`, "", others === opponents.length, () => {
        chosen.opponents = Array.from({ length: others }, (_, n) => opponents[n] ?? opponents[0]);
      }),
    ),
  );
  $("levels").replaceChildren(
    ...lobby.levels.map(({ title, detail }, level) => {
      const everywhere = opponents.every((each) => each === level);
      return option("level", title, detail, everywhere, () => opponents.fill(level));
    }),
  );
  $("seats").replaceChildren(...(opponents.length > 1 ? opponents.map(seat) : []));
  $("house-rules").replaceChildren(...lobby.fields.map(houseRule));
  drawPresets();
  describe();
}

async function describe() {
  const mine = ++asked;
  const { rules, fault } = await ask("rules", chosen);
  if (mine !== asked) return;
  $("rules-chosen").replaceChildren(...sentences(rules));
  $("refusal").textContent = fault;
}

$("set-up").onsubmit = async (event) => {
  event.preventDefault();
  $("deal").disabled = true;
  try {
    await ask("deal", chosen);
    location.hash = "#table";
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    $("refusal").textContent = error.message;
  } finally {
    $("deal").disabled = false;
  }
};

export function openLobby(offer, match) {
  [lobby, chosen] = [offer, offer.chosen];
  $("fan").replaceChildren(...["7D", "JC", "QH", "KS", "AH"].map(cardFace));
  $("back").hidden = !match;
  $("back").textContent = match?.over ? "Back to your last match" : "Go on with your match";
  draw();
}
