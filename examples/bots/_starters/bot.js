// A bot as a program, to start from. docs/protocol.md has the protocol.
//
//     maumau evaluate "cmd:node bot.js"
//
// Standard output is for replies alone: print your own messages with console.error.

const NUM_CARDS = 32;
const [WISH_C, DRAW, PASS, MAU] = [32, 36, 37, 38]; // Then come MAU_MAU and CATCH.
const JACK = 4;
const suitOf = (card) => Math.floor(card / 8);
const rankOf = (card) => card % 8;

/** Stays in its longest suit, and keeps its Jacks for last. */
function choose({ legal_actions: legal, hand }) {
  const lengths = [0, 0, 0, 0];
  for (const card of hand) {
    if (rankOf(card) !== JACK) lengths[suitOf(card)] += 1;
  }
  const liking = (action) => {
    if (action === PASS) return 0;
    if (action === DRAW) return 1;
    if (action >= MAU) return action; // MAU_MAU is legal only where it is right.
    if (action >= NUM_CARDS) return lengths[action - WISH_C];
    return rankOf(action) === JACK ? 2 : 3 + lengths[suitOf(action)];
  };
  return legal.reduce((best, action) => (liking(action) > liking(best) ? action : best));
}

function answer(request) {
  if (request.type === "hello") {
    // New matches begin. Here are request.rules, and request.seed for all chance.
    return { protocol: 1, fields: ["legal_actions", "hand"] };
  }
  return { actions: request.positions.map(choose) };
}

import("node:readline").then(({ createInterface }) => {
  createInterface({ input: process.stdin }).on("line", (line) => {
    console.log(JSON.stringify(answer(JSON.parse(line))));
  });
});
