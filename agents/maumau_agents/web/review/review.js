// The review of one match. The address keeps the move, so a reload or a link comes back to it.

const byId = (id) => document.getElementById(id);

/** Without the parts that need the table's server. */
function standingAlone(page) {
  for (const part of page.querySelectorAll(".served")) part.remove();
  return page;
}

if (location.protocol === "file:") standingAlone(document); // After the browser's own "Save as".
if (byId("save")) {
  const copy = standingAlone(document.documentElement.cloneNode(true));
  const file = new Blob(["<!DOCTYPE html>\n", copy.outerHTML], { type: "text/html" });
  byId("save").href = URL.createObjectURL(file);
}

const mistakes = data.decisions.filter(({ grade }) => grade).sort((a, b) => b.loss - a.loss);
const graph = new Graph(byId("graph"), (move) => viewer.showMove(move));
const viewer = new MatchViewer(document.querySelector(".viewer"), data, (scene, decision) => {
  graph.point(scene.move);
  if (byId("retry")) {
    byId("retry").hidden = !decision;
    byId("retry").elements.move.value = scene.move;
  }
  [...byId("mistakes").children].forEach((row, at) => row.classList.toggle("played", mistakes[at] === decision));
  history.replaceState(null, "", `#move-${scene.move + 1}`);
});
listenToKeys([viewer]);

byId("mistakes").replaceChildren(
  ...mistakes.map((mistake) => {
    const button = make(
      "button",
      "",
      make("b", `grade ${mistake.grade}`, `−${percent(mistake.loss)}`),
      make("span", "", `Move ${mistake.move + 1}: `, chip(mistake.action), " in place of ", chip(mistake.tied[0])),
      make("small", "", mistake.kind),
    );
    button.onclick = () => {
      viewer.showMove(mistake.move);
      viewer.root.scrollIntoView({ block: "nearest" });
    };
    return make("li", "", button);
  }),
);

const askedMove = () => Number(location.hash.replace("#move-", "")) - 1;
const asked = askedMove();
viewer.showMove((mistakes[0] ?? data.decisions[0])?.move ?? 0);
viewer.showMove(asked);
onhashchange = () => viewer.showMove(askedMove());
