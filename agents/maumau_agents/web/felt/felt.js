// The table: lays a scene out, and moves each card there from where it lay.

import { cardBack, cardFace, make, spoken, suitName, suitSign } from "./cards.js";

const TALL = 1.4; // A card's height, in widths.
const SUIT_ORDER = "CDSH"; // Black and red take turns.
const RANK_ORDER = "7891JQKA";
const SHOUTS = ["MAU", "MAU_MAU", "CATCH"];
const PLATE = 46; // The room for a name and its score.
const CORNER = 124; // The room for the words on the endgame.

const clamp = (low, value, high) => Math.max(low, Math.min(value, high));
const order = (card) => 8 * SUIT_ORDER.indexOf(card.at(-1)) + RANK_ORDER.indexOf(card[0]);
const counted = (number, thing) => `${number} ${thing}${number === 1 ? "" : "s"}`;

/** Places for a hand around (x, y): a fan, or rows if a card would show under `least` pixels. */
function spread(count, { x, y, room, size: whole, least, most, upwards }) {
  const rowsOf = (width) => Math.ceil(count / Math.max(1, Math.floor((room - width) / least) + 1));
  const size = rowsOf(whole) > 1 ? 0.8 * whole : whole;
  const rows = clamp(1, rowsOf(size), 3);
  if (upwards) y += ((whole - size) * TALL) / 2;
  const perRow = Math.ceil(count / rows);
  const step = Math.min(most * size, (room - size) / Math.max(perRow - 1, 1));
  return Array.from({ length: count }, (_, index) => {
    const row = Math.floor(index / perRow);
    const offset = ((index % perRow) - (Math.min(perRow, count - row * perRow) - 1) / 2) * step;
    const bend = rows > 1 ? 0 : offset / Math.max(room, 4 * size);
    const down = (upwards ? row - rows + 1 : row) * 0.58 * size + bend * bend * size * 0.9;
    return { x: x + offset, y: y + down, size, angle: 17 * bend, crowded: rows > 1 };
  });
}

/** Where the seats, counted from the one in front, and the centre are on a table this big. */
function plan(width, height, seats, tellsEndgame) {
  const size = clamp(46, Math.min(width / 4.7, height / 5.9), 118);
  const wide = width > 1.35 * height;
  const small = size * (wide ? 0.62 : seats > 2 ? 0.5 : 0.6);
  const aside = tellsEndgame && width < 420 ? CORNER : 0;
  const front = {
    plate: { x: (width + aside) / 2, y: height - PLATE / 2 - 2, room: width - aside - 16 },
    x: width / 2,
    y: height - PLATE - (size * TALL) / 2 - 8,
    room: Math.min(width - 40, 9 * size),
    size,
    least: Math.max(0.3 * size, 31), // Wide enough for a finger.
    most: 0.8,
    upwards: true,
  };
  const others = Array.from({ length: seats - 1 }, (_, index) => {
    const column = width / (seats - 1);
    const x = column * (index + 0.5);
    const top = wide && seats === 4 && index !== 1 ? height * 0.2 : 10;
    const y = top + PLATE + (small * TALL) / 2 + 4;
    const room = Math.min(column - 18, 7 * small);
    const plate = { x, y: top + PLATE / 2, room: room + 12 };
    return { plate, x, y, room, size: small, least: 0.3 * small, most: 0.5 };
  });
  const between = (10 + PLATE + small * TALL + front.y - (size * TALL) / 2) / 2;
  const y = between - (wide ? 0 : size * 0.2);
  return { spots: [front, ...others], centre: { x: width / 2, y, size, angle: 0 } };
}

/** The stock and the pile, which give way and shrink when hands in rows need the room. */
function piles(centre, front, others) {
  const half = ({ size }) => (size * TALL) / 2;
  const above = others.filter(({ x }) => Math.abs(x - centre.x) < 1.6 * centre.size);
  const top = Math.max(PLATE, ...above.map((card) => card.y + half(card))) + 10;
  const bottom = Math.min(...front.map((card) => card.y - half(card))) - 6;
  const size = clamp(30, (bottom - top) / TALL, centre.size);
  const y = Math.min(Math.max(centre.y, top + half({ size })), bottom - half({ size }));
  const at = (offset) => ({ x: centre.x + offset * size, y, size, angle: 0 });
  return { stock: at(-0.68), pile: at(0.68), centre: at(0) };
}

const transform = ({ x, y, size, angle }) =>
  `translate(${x - 50}px, ${y - 70}px) rotate(${angle}deg) scale(${size / 100})`;

function pin(element, { x, y }) {
  Object.assign(element.style, { left: `${x}px`, top: `${y}px` });
  return element;
}

function labelled(element, label, role = "img") {
  if (element.tagName !== "BUTTON") element.setAttribute("role", role);
  element.setAttribute("aria-label", label);
  return element;
}

export class Felt {
  #root;
  #onChoose;
  #scene = null;
  #size = "";
  #marks = {};
  #places = new Map(); // By a card's name, or by seat and index for one that lies face down.
  #glides = [];

  /** With `onChoose`, the cards in front and the stock are buttons. */
  constructor(root, onChoose = null) {
    [this.#root, this.#onChoose] = [root, onChoose];
    root.classList.add("felt");
    new ResizeObserver(() => {
      const resized = this.#scene && this.#size !== `${root.clientWidth} ${root.clientHeight}`;
      if (resized) this.show(this.#scene, { ...this.#marks, glide: 0 });
    }).observe(root);
  }

  /**
   * Resolves once the cards lie still. `marks` may have the `legal` actions, `notes` by action,
   * the `best` actions, and the milliseconds that a card takes to `glide`.
   */
  async show(scene, marks = {}) {
    const [root, before, former] = [this.#root, this.#scene, this.#places];
    const focused = root.contains(document.activeElement) && document.activeElement.dataset.action;
    const seats = scene.players.length;
    const { spots, centre } = plan(root.clientWidth, root.clientHeight, seats, scene.endgame.words);
    const spotOf = (seat) => spots[(seat - scene.seat + seats) % seats];
    const hands = scene.players.map(({ size, hand }, seat) =>
      spread(size, hand ? spotOf(seat) : { ...spotOf(seat), least: 2, most: 0.3 }),
    );
    const layout = piles(centre, [spots[0], ...hands[scene.seat]], hands.toSpliced(scene.seat, 1).flat());
    const dealt = before !== scene && scene.action === null;

    this.#size = `${root.clientWidth} ${root.clientHeight}`;
    [this.#scene, this.#marks, this.#places, this.#glides] = [scene, marks, new Map(), []];
    const lay = (element, key, place, origin) => {
      this.#places.set(key, place);
      element.style.transform = transform(place);
      const from = dealt ? layout.stock : (former.get(key) ?? (before ? origin : place));
      const arrives = dealt || !former.has(key);
      if (transform(from) !== transform(place)) this.#glides.push({ element, from, arrives });
      return element;
    };
    const source = { ...spotOf(scene.by ?? scene.dealer), angle: -30 };
    root.classList.toggle("changed", before !== scene);
    root.replaceChildren(
      ...this.#middle(scene, layout, lay, source),
      ...scene.players.map((_, seat) => this.#seat(scene, seat, spotOf(seat), hands[seat], layout, lay)),
    );
    if (focused) root.querySelector(`[data-action="${focused}"]`)?.focus({ preventScroll: true });
    await this.#glide(marks.glide ?? 320);
  }

  #glide(duration) {
    if (!duration || matchMedia("(prefers-reduced-motion: reduce)").matches) return null;
    const arrivals = this.#glides.filter((glide) => glide.arrives).length;
    const gap = Math.min(duration / 3, (2 * duration) / arrivals);
    let waiting = 0;
    const moves = this.#glides.map(({ element, from, arrives }) => {
      const delay = arrives ? gap * waiting++ : 0;
      const timing = { duration, delay, easing: "cubic-bezier(.3, .7, .3, 1)", fill: "backwards" };
      return element.animate({ transform: [transform(from), element.style.transform] }, timing);
    });
    return Promise.allSettled(moves.map((move) => move.finished));
  }

  /** A card that stands for an action: in the hand in front, or on top of the stock. */
  #offer(action, face, label) {
    const { legal, notes = {}, best = [] } = this.#marks;
    const card = make(this.#onChoose ? "button" : "div", "card", face);
    card.dataset.action = action;
    if (legal) card.classList.add(legal.includes(action) ? "legal" : "barred");
    if (best.includes(action)) card.classList.add("best");
    if (action in notes) card.append(make("span", "note", notes[action]));
    if (this.#onChoose) {
      card.setAttribute("aria-disabled", !legal?.includes(action));
      card.tabIndex = legal?.includes(action) ? 0 : -1;
      card.onclick = () => this.#onChoose(action);
    }
    return labelled(card, action in notes ? `${label}, ${notes[action]}` : label);
  }

  #middle(scene, { stock, pile, centre }, lay, source) {
    const parts = [];
    const beside = (place, across, down) => ({
      x: place.x + across * place.size,
      y: place.y + down * place.size,
    });
    if (scene.players.length > 2) {
      const ring = pin(make("div", scene.direction > 0 ? "ring" : "ring reversed"), centre);
      ring.style.width = `${3.3 * centre.size}px`;
      parts.push(labelled(ring, `Play goes to the ${scene.direction > 0 ? "left" : "right"}`));
    }
    const layers = Math.min(4, Math.ceil(scene.stock / 5));
    const layer = (index) => ({ ...stock, x: stock.x - 1.5 * index, y: stock.y - 2 * index });
    for (let index = 0; index < layers; index++) {
      const card = make("div", "card", cardBack());
      card.style.transform = transform(layer(index - 1));
      parts.push(card);
    }
    const left = `${counted(scene.stock, "card")} in the stock`;
    const top = this.#offer("DRAW", cardBack(), this.#onChoose ? `Draw: ${left}` : left);
    top.classList.add("stock", scene.stock ? "full" : "empty");
    top.style.transform = transform(layer(Math.max(layers - 1, 0)));
    parts.push(top, pin(make("div", "count", `${scene.stock}`), beside(stock, -0.5, 0.5)));
    parts.at(-1).setAttribute("aria-hidden", true);
    if (scene.reshuffled) parts.push(pin(make("div", "bubble", "Reshuffled"), beside(stock, 0, -0.62)));
    const { begun, words } = scene.endgame;
    if (words && !scene.result) parts.push(make("div", begun ? "endgame begun" : "endgame", words));

    for (const name of scene.pile) {
      const card = make("div", "card", cardFace(name));
      if (name === scene.pile.at(-1)) labelled(card, `On the pile: ${spoken(name)}`);
      parts.push(lay(card, name, { ...pile, angle: ((order(name) * 7) % 23) - 11 }, source));
    }
    if (scene.wish) {
      const sign = make("div", "sign wish", suitSign(scene.wish), make("small", "", "wish"));
      const label = `The wish is ${suitName(scene.wish)}`;
      parts.push(labelled(pin(sign, beside(pile, 0.85, 0)), label));
    }
    if (scene.debt) {
      const sign = pin(make("div", "sign debt", `+${scene.debt}`), beside(pile, 0.85, 0));
      parts.push(labelled(sign, `${counted(scene.debt, "card")} owed`));
    }
    return parts;
  }

  #seat(scene, seat, spot, places, layout, lay) {
    const { name, score, size, hand, call } = scene.players[seat];
    const inFront = seat === scene.seat;
    const names = hand?.toSorted((one, other) => order(one) - order(other));
    const origin = scene.result && !inFront ? { ...spot, angle: 0 } : layout.stock;
    const cards = places.map((place, index) => {
      if (!names) return lay(make("div", "card", cardBack()), `${seat}/${index}`, place, origin);
      const [card, face] = [names[index], cardFace(names[index])];
      if (inFront) return lay(this.#offer(card, face, spoken(card)), card, place, origin);
      return lay(labelled(make("div", "card", face), spoken(card)), card, place, origin);
    });

    const facts = make("span", "", `${counted(size, "card")} · ${score} pts`);
    const plate = pin(make("div", "plate", make("b", "", name), facts), spot.plate);
    plate.style.maxWidth = `${spot.plate.room}px`;
    plate.classList.toggle("moving", scene.mover === seat);
    plate.classList.toggle("winner", scene.result?.winner === seat);
    if (scene.dealer === seat) plate.append(labelled(make("i", "dealer", "D"), "dealer"));

    const shouts = scene.by === seat && SHOUTS.includes(scene.action);
    const held = scene.result?.held[seat];
    let words = held ? counted(held, "point") : call;
    if (held && scene.result.points > scene.result.held.reduce((sum, more) => sum + more)) words += " × 2";
    if (scene.missed === seat) words = "Skipped";
    if (shouts) words = spoken(scene.action);
    const group = make("div", inFront ? "seat front" : "seat", plate, ...cards);
    group.classList.toggle("crowded", places.some((place) => place.crowded));
    const inTheWay = inFront && this.#marks.legal;
    if (words && !inTheWay) {
      const { y, size: width } = places.at(inFront ? 0 : -1) ?? spot;
      const edge = (width * TALL) / 2;
      const mouth = { x: spot.x, y: inFront ? y - edge - 19 : y + edge + 8 };
      group.append(pin(make("div", shouts ? "bubble fresh" : "bubble", words), mouth));
    }
    return labelled(group, name, "group");
  }
}
