// Steps through one match, in the markup of viewer.html.

const SIGNS = { inaccuracy: "?!", mistake: "?", blunder: "??" };

class MatchViewer {
  root;
  #match;
  #onShow;
  #felt;
  #decisions; // By the index of the scene in which each is made.
  #shown = 0;
  #round = null;
  #moves = new Map(); // The buttons of this round's moves, by that same index.

  constructor(root, match, onShow = () => {}) {
    [this.root, this.#match, this.#onShow] = [root, match, onShow];
    this.#felt = new Felt(this.#part(".table"));
    this.#decisions = new Map(match.decisions.map((decision) => [this.#indexOf(decision.move), decision]));
    for (const button of root.querySelectorAll("[data-go]")) {
      button.onclick = () => this.go(button.dataset.go);
    }
    this.#part(".open").hidden = !match.open_scenes;
    this.#part(".open input").onchange = () => this.#show(this.#shown);
  }

  /** The position after this many moves, if the match has one. */
  showMove(move) {
    this.#show(this.#indexOf(move));
  }

  go(where) {
    this.#show(this.#targets()[where]);
  }

  #part(selector) {
    return this.root.querySelector(selector);
  }

  // A move that ends a round has two scenes, and the next move is chosen in the later one.
  #indexOf(move) {
    return this.#match.scenes.findLastIndex((scene) => scene.move === move);
  }

  #targets() {
    const [shown, choices] = [this.#shown, [...this.#decisions.keys()]];
    const mistakes = choices.filter((index) => this.#decisions.get(index).grade);
    return {
      "last-choice": choices.findLast((index) => index < shown),
      "last-move": shown - 1,
      "next-move": shown + 1,
      "next-choice": choices.find((index) => index > shown),
      "next-mistake": mistakes.find((index) => index > shown) ?? mistakes[0],
    };
  }

  #show(index) {
    const { scenes, open_scenes: openScenes, deciding_score: decidingScore } = this.#match;
    const scene = ((this.#part(".open input").checked && openScenes) || scenes)[index];
    if (!scene) return;
    const decision = this.#decisions.get(index);
    this.#felt.show(scene, { ...marksFor(decision), glide: index === this.#shown + 1 ? 260 : 0 });
    this.#shown = index;
    const lastRound = scene.players.every((player) => player.score >= decidingScore);
    const judged = decision ? [verdictOf(decision), alternativesOf(decision, lastRound)] : [];
    this.#part(".choice").replaceChildren(...storyOf(scene), ...judged);
    this.#pointInMoves(index);
    const targets = this.#targets();
    for (const button of this.root.querySelectorAll("[data-go]")) {
      button.ariaDisabled = !scenes[targets[button.dataset.go]];
    }
    this.#onShow(scene, decision);
  }

  #pointInMoves(index) {
    const [list, { round }] = [this.#part(".moves"), this.#match.scenes[index]];
    if (round !== this.#round) list.replaceChildren(...this.#listMoves(round));
    for (const [at, button] of this.#moves) button.ariaCurrent = at === index;
    const current = this.#moves.get(index);
    if (current) list.scrollTop = current.offsetTop - list.clientHeight / 2;
  }

  /** The moves of a round in a row, as beside a chess board. Each leads to the position before it. */
  #listMoves(round) {
    [this.#round, this.#moves] = [round, new Map()];
    this.#match.scenes.slice(1).forEach((after, index) => {
      if (after.round !== round || !after.action) return;
      const grade = this.#decisions.get(index)?.grade ?? "";
      const whose = after.by === after.seat ? "own" : "";
      const button = make("button", `${whose} ${grade}`, chip(after.action), SIGNS[grade] ?? "");
      button.title = button.ariaLabel = grade ? `${after.story}: ${grade}` : after.story;
      button.tabIndex = -1; // The arrow keys do the same.
      button.onclick = () => this.#show(index);
      this.#moves.set(index, button);
    });
    return this.#moves.values();
  }
}

/** The keys go to the viewer that is nearest to the middle of the window. */
function listenToKeys(viewers) {
  const distance = (viewer) => {
    const { top, bottom } = viewer.root.getBoundingClientRect();
    return Math.abs(top + bottom - innerHeight);
  };
  document.onkeydown = (event) => {
    const step = event.shiftKey ? "choice" : "move";
    const keys = { arrowleft: `last-${step}`, arrowright: `next-${step}`, m: "next-mistake" };
    const where = keys[event.key.toLowerCase()];
    if (!where || event.altKey || event.ctrlKey || event.metaKey) return;
    viewers.toSorted((a, b) => distance(a) - distance(b))[0]?.go(where);
  };
}
