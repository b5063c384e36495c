// Setting a table up: its size, the opponents and the rules.

import { cardFace, make } from "../felt/cards.js";
import { $, addressOf, ask, sentences } from "./page.js";
import "./saved.js";

const RANKS = ["7", "8", "9", "10", "J", "Q", "K", "A", "none"];

let offer = await ask("offer"); // The server's last word.
let { opponents, rules } = offer; // What is chosen: names by seat, and text by field.
let checked = Promise.resolve(); // Choices are checked in the order in which they were made.

function option(group, title, detail, chosen, choose) {
  const input = Object.assign(make("input"), { type: "radio", name: group, checked: chosen });
  input.onchange = () => {
    choose();
    check();
  };
  return make("label", "option", input, make("b", "", title), make("small", "", detail));
}

function select(choices, value) {
  const made = make("select", "", ...choices.map(([key, words]) => new Option(words, key)));
  return Object.assign(made, { value });
}

function houseRule({ field, label, range }) {
  const value = rules[field];
  const flag = value === "true" || value === "false";
  const input = field.endsWith("_rank")
    ? select(RANKS.map((rank) => [rank, rank]), value)
    : Object.assign(make("input"), flag ? { type: "checkbox", checked: value === "true" } : { value });
  input.name = field;
  input.onchange = () => {
    rules = { ...rules, [field]: flag ? `${input.checked}` : input.value };
    check({ edited: true });
  };
  input.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // It would deal.
    input.onchange();
  };
  return make("label", "", make("span", "", label, make("small", "", range)), input);
}

function seat(agent, index) {
  const input = select(offer.levels.map((level) => [level.agent, level.title]), agent);
  input.name = `seat-${index}`;
  input.onchange = () => {
    opponents = opponents.with(index, input.value);
    check();
  };
  const last = index === opponents.length - 1;
  return make("label", "", index ? (last ? "On your right" : "Opposite") : "On your left", input);
}

const drawHouseRules = () => $("house-rules").replaceChildren(...offer.fields.map(houseRule));

/** Draws all but the house rules anew, and keeps the keyboard where it was. */
function draw() {
  const focused = document.activeElement;
  $("sizes").replaceChildren(
    ...[1, 2, 3].map((others) =>
      option("size", `${others + 1} players`, "", others === opponents.length, () => {
        opponents = Array.from({ length: others }, (_, n) => opponents[n] ?? opponents[0]);
      }),
    ),
  );
  $("levels").replaceChildren(
    ...offer.levels.map(({ agent, title, detail }) =>
      option("level", title, detail, opponents.every((name) => name === agent), () => {
        opponents = opponents.map(() => agent);
      }),
    ),
  );
  $("seats").replaceChildren(...(opponents.length > 1 ? opponents.map(seat) : []));
  const inForce = (preset) => Object.keys(rules).every((key) => preset.rules[key] === rules[key]);
  $("presets").replaceChildren(
    ...offer.presets.map((preset) =>
      option("preset", preset.title, preset.detail, inForce(preset), () => {
        rules = preset.rules;
        drawHouseRules();
      }),
    ),
  );
  $("rules-chosen").replaceChildren(...sentences(offer.fault ? [] : offer.sentences));
  $("refusal").textContent = offer.fault ?? "";
  for (const input of $("house-rules").querySelectorAll("[name]")) {
    input.setAttribute("aria-invalid", offer.marked?.includes(input.name) ?? false);
  }
  if (offer.marked?.length) $("house").open = true;
  if (!focused.isConnected) document.querySelector(`[name="${focused.name}"]:is(:checked, select)`)?.focus();
}

/** The server may answer with other levels, since they follow the rules. */
function check(more = {}) {
  const choice = { opponents, rules };
  const send = async () => {
    offer = await ask("choose", { ...choice, ...more });
    if (choice.opponents !== opponents || choice.rules !== rules) return;
    if (!offer.fault) ({ opponents, rules } = offer);
    draw();
  };
  checked = checked.then(send, send);
  return checked;
}

$("set-up").onsubmit = async (event) => {
  event.preventDefault();
  $("deal").disabled = true;
  try {
    await check();
    if (offer.fault) document.querySelector('[aria-invalid="true"]')?.focus();
    else location.assign(addressOf((await ask("deal", { opponents, rules })).id));
  } catch (error) {
    $("refusal").textContent = error.message;
  } finally {
    $("deal").disabled = false;
  }
};

$("fan").replaceChildren(...["7D", "JC", "QH", "KS", "AH"].map(cardFace));
drawHouseRules();
draw();
$("set-up").hidden = false;
