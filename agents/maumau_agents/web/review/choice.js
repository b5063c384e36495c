// One choice: its verdict, and each legal move with its chance.

const percent = (chance, digits = 1) => `${(100 * chance).toFixed(digits)}%`;
const points = (chance) => (100 * chance).toFixed(1);
const ranked = ({ chances, guide_action: own }) =>
  Object.keys(chances).sort((a, b) => chances[b] - chances[a] || (b === own) - (a === own));
const bestOf = (decision) => (decision.loss ? ranked(decision)[0] : decision.action);

function marksFor(decision) {
  if (!decision) return {};
  const legal = ranked(decision);
  const notes = Object.fromEntries(legal.map((move) => [move, percent(decision.chances[move], 0)]));
  return { legal, notes, best: [bestOf(decision)] };
}

function storyOf(scene) {
  const lines = [scene.story, ...(scene.result?.story ?? [])];
  const number = scene.mover === null ? scene.move : scene.move + 1;
  return [
    make("h3", "", `Round ${scene.round}, move ${number}`),
    ...lines.map((line) => make("p", "", ...withChips(line))),
  ];
}

function verdictOf(decision) {
  const { action, grade, kind, loss, loss_error: error } = decision;
  const doubtful = loss >= 0.02; // A mistake's size, were it clear of the noise.
  const title = grade ?? (doubtful ? "unclear" : loss ? "good move" : "best move");
  const tone = grade ?? (doubtful ? "unclear" : "good");
  const head = make("div", "", chip(action), " ", make("b", `grade ${tone}`, title));
  const cost = `${points(loss)} ± ${points(1.96 * error)} points`;
  const slight = decision.clearly_worse.includes(action) ? "hardly matters" : "may be noise";
  const words = grade
    ? [chip(bestOf(decision)), ` was better, by ${cost}.`]
    : loss
      ? [chip(bestOf(decision)), ` leads by ${cost}, which ${slight}.`]
      : ["No other move did clearly better."];
  return make("div", `verdict ${tone}`, head, make("p", "", ...words), make("p", "kind", kind ?? ""));
}

function choiceOf(decision) {
  const rows = ranked(decision).map((move) => {
    const chance = decision.chances[move];
    const bar = make("i", decision.clearly_worse.includes(move) ? "" : "clear");
    bar.style.width = percent(chance);
    const tags = [move === decision.action && "played", move === decision.guide_action && "guide"];
    return make(
      "li",
      move === decision.action ? "played" : "",
      make("span", "", chip(move), make("small", "", tags.filter(Boolean).join(", "))),
      make("span", "track", bar),
      make("b", "", percent(chance)),
      make("small", "", percent(decision.round_chances[move], 0)),
    );
  });
  const titles = ["move", "chance to win the", "match", "round"].map((title) => make("small", "", title));
  const list = make("ol", "moves", make("li", "titles", ...titles), ...rows);
  list.title = `Each was tried in the same ${decision.samples} sampled deals.`;
  return [verdictOf(decision), list];
}
