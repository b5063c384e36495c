// The moves of one round in a row, as beside a chess board. Each leads to the position before it.

class MoveList {
  #root;
  #onPick;
  #round = null;
  #buttons = new Map(); // By the index of the scene in which the move is made.

  constructor(root, onPick) {
    [this.#root, this.#onPick] = [root, onPick];
  }

  point(index, choices) {
    const { round } = data.scenes[index];
    if (round !== this.#round) this.#list(round, choices);
    for (const [at, button] of this.#buttons) button.ariaCurrent = at === index;
    const current = this.#buttons.get(index);
    if (current) this.#root.scrollTop = current.offsetTop - this.#root.clientHeight / 2;
  }

  #list(round, choices) {
    const marks = { inaccuracy: "?!", mistake: "?", blunder: "??" };
    [this.#round, this.#buttons] = [round, new Map()];
    data.scenes.slice(1).forEach((after, index) => {
      if (after.round !== round || !after.action) return;
      const grade = choices.get(index)?.grade ?? "";
      const whose = after.by === data.seat ? "own" : "";
      const button = make("button", `${whose} ${grade}`, chip(after.action), marks[grade] ?? "");
      button.title = button.ariaLabel = after.story + (grade && `: ${grade}`);
      button.tabIndex = -1; // The arrow keys do the same.
      button.onclick = () => this.#onPick(index);
      this.#buttons.set(index, button);
    });
    this.#root.replaceChildren(...this.#buttons.values());
  }
}
