// Stands at a review's address until the review is ready.

import { $, ask, sleep } from "./page.js";

const review = location.pathname.slice(1);

async function showProgress() {
  while (!$("progress").hidden) {
    await sleep(500);
    $("progress").value = (await ask(review.replace(/review$/, "status"))).reviewed ?? 0;
  }
}

try {
  await Promise.race([ask(review), showProgress()]);
  location.reload();
} catch (error) {
  $("waiting").textContent = error.message;
  $("progress").hidden = true;
}
