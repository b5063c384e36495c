// The graph of the chance to win, move by move. It is drawn anew for each width, so text keeps its size.

class Graph {
  #root;
  #move = 0;
  #line; // [moves made, chance], in order.
  #across = () => 0;

  constructor(root, onPick) {
    this.#root = root;
    const played = data.decisions.flatMap(({ move, action, chances, grade, loss }) => [
      [move, chances[action] + (grade ? loss : 0)],
      [move + 0.9, chances[action]],
    ]);
    const ends = data.rounds.map((round) => [round.end, round.after]);
    this.#line = [[0, data.start], ...played, ...ends].sort((a, b) => a[0] - b[0]);
    const pick = (event) => {
      const x = event.clientX - root.getBoundingClientRect().left;
      const distance = (move) => Math.abs(this.#across(move) - x);
      const nearest = (moves) => moves.toSorted((a, b) => distance(a) - distance(b))[0];
      const mistake = nearest(data.decisions.filter(({ grade }) => grade).map(({ move }) => move));
      onPick(distance(mistake) < 8 ? mistake : nearest(data.scenes.map((scene) => scene.move)));
    };
    root.onclick = pick;
    root.onpointermove = (event) => event.buttons && pick(event);
    new ResizeObserver(() => this.#draw()).observe(root);
  }

  point(move) {
    this.#move = move;
    this.#root.querySelector(".cursor")?.setAttribute("transform", `translate(${this.#across(move)})`);
  }

  #draw() {
    const [width, height] = [this.#root.clientWidth, this.#root.clientHeight];
    if (width < 50) return;
    const [left, right, top, bottom] = [38, width - 8, 8, height - 20];
    const moves = Math.max(data.scenes.at(-1).move, 1);
    const x = (this.#across = (move) => left + ((right - left) * move) / moves);
    const y = (chance) => bottom - (bottom - top) * chance;
    const path = this.#line.map(([move, chance]) => `${x(move)} ${y(chance)}`).join("L");
    const even = y(1 / data.scenes[0].players.length);
    const area = `M${left} ${even}L${path}V${even}z`;
    const rounds = data.rounds.map(({ number, end }, index) => {
      const from = x(data.rounds[index - 1]?.end ?? 0);
      const room = x(end) - from;
      const name = room > 64 ? `round ${number}` : room > 14 ? number : "";
      return `<rect class="band${index % 2}" x="${from}" y="${top}" width="${room}" height="${bottom - top}"/>
        <text x="${from + room / 2}" y="${height - 5}" text-anchor="middle">${name}</text>`;
    });
    const grid = [0, 0.25, 0.5, 0.75, 1].map(
      (chance) => `<path class="grid" d="M${left} ${y(chance)}H${right}"/>
        <text x="${left - 5}" y="${y(chance) + 4}" text-anchor="end">${percent(chance, 0)}</text>`,
    );
    const dots = data.decisions
      .filter(({ grade }) => grade)
      .map(
        ({ move, action, chances, grade, loss }) =>
          `<circle class="${grade}" cx="${x(move)}" cy="${y(chances[action])}"
            r="${grade === "inaccuracy" ? 4 : 5.5}"><title>Move ${move + 1}: ${grade}, −${percent(loss)}</title></circle>`,
      );
    const label = `The chance to win goes from ${percent(data.start, 0)} to ${percent(this.#line.at(-1)[1], 0)}`;
    this.#root.innerHTML = `<svg width="${width}" height="${height}" role="img" aria-label="${label}">
      <clipPath id="ahead"><rect width="${width}" height="${even}"/></clipPath>
      <clipPath id="behind"><rect y="${even}" width="${width}" height="${height}"/></clipPath>
      ${rounds.join("")}${grid.join("")}
      <path class="ahead" d="${area}" clip-path="url(#ahead)"/>
      <path class="behind" d="${area}" clip-path="url(#behind)"/>
      <path class="line" d="M${path}"/><path class="cursor" d="M0 ${top}V${bottom}"/>${dots.join("")}</svg>`;
    this.point(this.#move);
  }
}
