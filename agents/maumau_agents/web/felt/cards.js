// The cards in SVG, and their spoken names. A card or an action is its name: "10H", "WISH_S".

const SUITS = {
  C: {
    name: "clubs",
    path: "M0-47a21 21 0 0 1 15 36a21 21 0 1 1-11 29c1 14 5 24 13 29h-34c8-5 12-15 13-29a21 21 0 1 1-11-29a21 21 0 0 1 15-36z",
  },
  D: {
    name: "diamonds",
    path: "M0-49C10-31 23-14 39 0C23 14 10 31 0 49C-10 31-23 14-39 0C-23-14-10-31 0-49Z",
  },
  H: {
    name: "hearts",
    path: "M0 46C-14 26-46 8-46-18C-46-34-35-44-22-44C-11-44-3-37 0-27C3-37 11-44 22-44C35-44 46-34 46-18C46 8 14 26 0 46Z",
  },
  S: {
    name: "spades",
    path: "M0-49C14-28 43-12 43 12C43 25 34 33 23 33C15 33 8 29 4 22C5 33 9 42 17 47H-17C-9 42-5 33-4 22C-8 29-15 33-23 33C-34 33-43 25-43 12C-43-12-14-28 0-49Z",
  },
};
const RANKS = { J: "Jack", Q: "Queen", K: "King", A: "Ace" };
const DEEDS = { DRAW: "Draw", PASS: "Pass", MAU: "Mau!", MAU_MAU: "Mau Mau!", CATCH: "Catch!" };
const CARD_IN_TEXT = /(?<!\S)((?:[789JQKA]|10)[CDHS])(?![^\s,.;:])/;

const INK = { C: "#20242c", D: "#c9252d", H: "#c9252d", S: "#20242c" };
const FUR = { C: "#9aa3ad", D: "#f0b35e", H: "#f3dcc0", S: "#6b7280" };
const GOLD = "#e2b03c";

// The heights of the pips in each outer column, and in the middle one.
const PIPS = {
  7: [[38, 70, 102], [54]],
  8: [[38, 70, 102], [54, 86]],
  9: [[37, 59, 81, 103], [70]],
  10: [[37, 59, 81, 103], [48, 92]],
};

const HATS = {
  K: () => `<path d="M37 56l-3-20 9 8 7-14 7 14 9-8-3 20z" fill="${GOLD}"/>
    <path d="M37 52h26" fill="none"/>`,
  Q: (ink) => `<path d="M38 56q0-9-2-14q8 2 9 7q1-8 5-12q4 4 5 12q1-5 9-7q-2 5-2 14z" fill="${GOLD}"/>
    <circle cx="50" cy="35" r="2.6" fill="${ink}"/>
    <path d="M38 91q12 10 24 0" fill="none" stroke="#fff" stroke-width="3.4" stroke-dasharray="0 4.5"/>`,
  J: (ink) => `<path d="M54 50q2-17 20-21q0 15-20 21z" fill="${GOLD}"/>
    <path d="M33 58q-2-13 17-13t16 10q-16-3-33 3z" fill="${ink}"/>`,
};

export const isCard = (action) => !(action in DEEDS) && !action.startsWith("WISH_");

export const suitName = (suit) => SUITS[suit].name;

export function spoken(action) {
  if (action in DEEDS) return DEEDS[action];
  const [rank, suit] = [action.slice(0, -1), suitName(action.at(-1))];
  return isCard(action) ? `${RANKS[rank] ?? rank} of ${suit}` : `Wish ${suit}`;
}

/** A sentence for a screen reader, with its cards spelt out. */
export const spokenText = (text) => text.replace(new RegExp(CARD_IN_TEXT, "g"), spoken);

function pip(suit, x, y, size, turned = false) {
  const place = `translate(${x} ${y}) scale(${size / 100}) rotate(${turned ? 180 : 0})`;
  return `<path d="${SUITS[suit].path}" transform="${place}" fill="${INK[suit]}"/>`;
}

function court(rank, suit) {
  const [ink, fur] = [INK[suit], FUR[suit]];
  return `<ellipse cx="50" cy="72" rx="29" ry="40" fill="${ink}" opacity=".08"/>
    <g stroke="#20242c" stroke-width="1.1" stroke-linejoin="round" stroke-linecap="round">
      <path d="M29 100q3-15 21-16q18 1 21 16q-9 12-21 12t-21-12z" fill="${ink}"/>
      <path d="M42 86l8 24 8-24z" fill="${GOLD}"/>
      <path d="M31 67l-2-21 14 9q7-2 14 0l14-9-2 21q4 21-19 22q-23-1-19-22z" fill="${fur}"/>
      <path d="M32.5 52l1 9 5-4zM67.5 52l-1 9-5-4z" fill="#f2a9a6" stroke="none"/>
      <path d="M37 69q5-6 9 1q-5 4-9-1zM63 69q-5-6-9 1q5 4 9-1z" fill="#f6f3c6"/>
      <path d="M42 67.5v3M58 67.5v3" stroke-width="2.2"/>
      <path d="M47.5 75h5l-2.5 3z" fill="#e58a8a"/>
      <path d="M50 78q-2 5-6 2M50 78q2 5 6 2M39 77l-13-2M39 80l-12 3M61 77l13-2M61 80l12 3" fill="none" stroke-width=".8"/>
      ${HATS[rank](ink)}
    </g>`;
}

function middle(rank, suit) {
  if (rank in HATS) return court(rank, suit);
  if (rank === "A") return pip(suit, 50, 70, 50);
  const [outer, inner] = PIPS[rank];
  const column = (x, heights) => heights.map((y) => pip(suit, x, y, 16, y > 70)).join("");
  return column(37, outer) + column(63, outer) + column(50, inner);
}

function svg(box, content) {
  const holder = document.createElement("template");
  holder.innerHTML = `<svg viewBox="${box}" aria-hidden="true">${content}</svg>`;
  return holder.content.firstChild;
}

const blank = `<rect x=".5" y=".5" width="99" height="139" rx="8" fill="#fffdf7" stroke="#b9b3a3"/>`;

export function cardFace(card) {
  const [rank, suit] = [card.slice(0, -1), card.at(-1)];
  const narrow = rank === "10" ? `textLength="23" lengthAdjust="spacingAndGlyphs"` : "";
  const corner = `<text x="15" y="25" ${narrow} fill="${INK[suit]}" text-anchor="middle"
    font-family="Helvetica, Arial, sans-serif" font-weight="700" font-size="25">${rank}</text>
    ${pip(suit, 15, 40, 20)}`;
  const turned = `<g transform="rotate(180 50 70)">${corner}</g>`;
  return svg("0 0 100 140", blank + middle(rank, suit) + corner + turned);
}

export function cardBack() {
  const rings = [20, 34, 106, 120].map((y) =>
    [22, 36, 50, 64, 78].map((x) => `M${x} ${y - 5}l5 5-5 5-5-5z`).join(""),
  );
  return svg(
    "0 0 100 140",
    `${blank}<rect x="5" y="5" width="90" height="130" rx="5" fill="#8c2433"/>
    <g fill="none" stroke="${GOLD}">
      <rect x="10" y="10" width="80" height="120" rx="3"/><circle cx="50" cy="70" r="26"/>
      <path d="${rings.join("")}" opacity=".55"/>
    </g>
    <path d="M35 69l-1-16 10 7q6-2 12 0l10-7-1 16q3 16-15 17q-18-1-15-17z" fill="${GOLD}"/>
    <path d="M39 70q4-4 8 1q-5 3-8-1zM61 70q-4-4-8 1q5 3 8-1zM47.5 76h5l-2.5 3z" fill="#8c2433"/>`,
  );
}

export const suitSign = (suit) => svg("-50 -50 100 100", pip(suit, 0, 0, 100));

/** An element with these classes, and with children that are nodes or plain text. */
export function make(tag, classes = "", ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  made.append(...children);
  return made;
}

/** A card or another action, small enough for a line of text. */
export function chip(action) {
  if (action in DEEDS) return make("span", "chip", DEEDS[action]);
  const suit = action.at(-1);
  const made = make("span", "chip", isCard(action) ? action.slice(0, -1) : "Wish ", suitSign(suit));
  made.style.color = INK[suit];
  made.setAttribute("role", "img");
  made.setAttribute("aria-label", spoken(action));
  return made;
}

/** The parts of a sentence, with its cards as chips. */
export const withChips = (text) =>
  text.split(CARD_IN_TEXT).map((part, index) => (index % 2 ? chip(part) : part));
