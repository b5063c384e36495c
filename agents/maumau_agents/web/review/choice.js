// One choice: its verdict, and each legal move with its chance.

// Only a certainty reads as 100%.
const percent = (chance, digits = 1) =>
  `${(chance < 1 ? Math.min(100 * chance, 100 - 10 ** -digits) : 100).toFixed(digits)}%`;
const ranked = ({ chances, guide_action: own }) =>
  Object.keys(chances).sort((a, b) => chances[b] - chances[a] || (b === own) - (a === own));

function marksFor(decision) {
  if (!decision) return {};
  const legal = ranked(decision);
  const notes = Object.fromEntries(legal.map((move) => [move, percent(decision.chances[move], 0)]));
  return { legal, notes, best: decision.tied };
}

/** What led to this scene, and then where it stands in the match. */
function storyOf(scene) {
  const previous = make("p", "previous", ...withChips(scene.story));
  if (scene.action) previous.prepend(make("small", "", "Previous move: "));
  if (scene.result) {
    const lines = scene.result.story.map((line) => make("p", "", ...withChips(line)));
    return [previous, make("h3", "", `End of round ${scene.round}`), ...lines];
  }
  return [previous, make("h3", "", `Round ${scene.round}, move ${scene.move + 1}`)];
}

/** The tone, the title and the sentence. */
function judgement({ action, chances, tied, grade, loss, margin, clearly_worse: worse }) {
  const [best] = tied;
  const gap = `${percent(loss)} ± ${percent(margin)} more chance to win`;
  if (grade) return [grade, grade, chip(best), ` was better, with ${gap}.`];
  if (!tied.includes(action)) {
    const doubt = worse.includes(action) ? "hardly matters" : "may be noise";
    const large = loss >= 0.02; // A mistake's size, were it clear of the noise.
    const heading = large ? ["unclear", "unclear"] : ["good", "good move"];
    return [...heading, chip(best), ` has ${gap}, which ${doubt}.`];
  }
  const others = tied.filter((move) => move !== action).flatMap((move) => [" ", chip(move)]);
  if (!others.length) return ["good", "best move", "No other move did better."];
  return ["good", "tied for best", "A tie with", ...others, `, at ${percent(chances[best], 0)} to win.`];
}

function verdictOf(decision) {
  const [tone, title, ...sentence] = judgement(decision);
  const played = [make("small", "", "Played: "), chip(decision.action), " "];
  const head = make("div", "", ...played, make("b", `grade ${tone}`, title));
  const kind = make("p", "kind", decision.kind ?? "");
  return make("div", `verdict ${tone}`, head, make("p", "", ...sentence), kind);
}

/** Where this round decides the match, the chance to win the round would only repeat the other. */
function alternativesOf(decision, lastRound) {
  const rows = ranked(decision).map((move) => {
    const chance = decision.chances[move];
    const bar = make("i", decision.clearly_worse.includes(move) ? "" : "clear");
    bar.style.width = percent(chance);
    const tags = [move === decision.action && "played", move === decision.guide_action && "guide"];
    const row = make(
      "li",
      move === decision.action ? "played" : "",
      make("span", "", chip(move), make("small", "", tags.filter(Boolean).join(", "))),
      make("span", "track", bar),
      make("b", "", percent(chance)),
    );
    if (!lastRound) row.append(make("small", "", percent(decision.round_chances[move], 0)));
    return row;
  });
  const titles = ["move", "chance to win the", "match", ...(lastRound ? [] : ["round"])];
  const header = make("li", "titles", ...titles.map((title) => make("small", "", title)));
  const list = make("ol", "alternatives", header, ...rows);
  list.title = `Each was tried in the same ${decision.samples} sampled deals.`;
  return list;
}
