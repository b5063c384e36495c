// Steps through the match. The address keeps the move, so a reload or a link comes back to it.

const byId = (id) => document.getElementById(id);
const felt = new Felt(byId("felt"));
const graph = new Graph(byId("graph"), (move) => show(indexOf(move)));
const moves = new MoveList(byId("moves"), show);
const openHands = byId("open").firstElementChild;
const mistakes = data.decisions.filter((each) => each.grade).sort((a, b) => b.loss - a.loss);
let shown = 0;

// A move that ends a round has two scenes, and the next move is chosen in the later one.
const indexOf = (move) => data.scenes.findLastIndex((scene) => scene.move === move);
const choices = new Map(data.decisions.map((each) => [indexOf(each.move), each]));

const places = [...choices.keys()];
const graded = places.filter((index) => choices.get(index).grade);
const targets = {
  "last-choice": () => places.findLast((index) => index < shown),
  "last-move": () => shown - 1,
  "next-move": () => shown + 1,
  "next-choice": () => places.find((index) => index > shown),
  "next-mistake": () => graded.find((index) => index > shown) ?? graded[0],
};

function show(index) {
  const scene = (openHands.checked ? data.open_scenes : data.scenes)[index];
  if (!scene) return;
  const decision = choices.get(index);
  felt.show(scene, { ...marksFor(decision), glide: index === shown + 1 ? 260 : 0 });
  shown = index;
  graph.point(scene.move);
  moves.point(index, choices);
  byId("choice").replaceChildren(...storyOf(scene), ...(decision ? choiceOf(decision) : []));
  if (byId("again")) {
    byId("again").hidden = !decision;
    byId("again").elements.move.value = scene.move;
  }
  for (const id in targets) byId(id).setAttribute("aria-disabled", !data.scenes[targets[id]()]);
  [...byId("mistakes").children].forEach((row, at) => row.classList.toggle("played", mistakes[at] === decision));
  history.replaceState(null, "", `#move-${scene.move + 1}`);
}

byId("mistakes").append(
  ...mistakes.map((each) => {
    const button = make(
      "button",
      "",
      make("b", `grade ${each.grade}`, `−${points(each.loss)}`),
      make("span", "", `Move ${each.move + 1}: `, chip(each.action), " in place of ", chip(bestOf(each))),
      make("small", "", each.kind),
    );
    button.onclick = () => {
      show(indexOf(each.move));
      byId("position").scrollIntoView({ block: "nearest" });
    };
    return make("li", "", button);
  }),
);
for (const id in targets) byId(id).onclick = () => show(targets[id]());
byId("open").hidden = !data.open_scenes;
openHands.onchange = () => show(shown);
document.onkeydown = (event) => {
  const step = event.shiftKey ? "choice" : "move";
  const id = { ArrowLeft: `last-${step}`, ArrowRight: `next-${step}`, m: "next-mistake" }[event.key];
  if (id && !(event.altKey || event.ctrlKey || event.metaKey)) byId(id).click();
};

const asked = indexOf(Number(location.hash.replace("#move-", "")) - 1);
show(asked >= 0 ? asked : mistakes.length ? indexOf(mistakes[0].move) : (places[0] ?? 0));
