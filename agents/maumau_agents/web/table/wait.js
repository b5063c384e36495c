// Stands at a review's address until the review is ready.

import { $, ask, sleep } from "./page.js";

try {
  for (;;) {
    const { ready, done } = await ask(location.pathname.slice(1));
    if (ready) break;
    $("progress").value = done;
    await sleep(250);
  }
  location.reload();
} catch (error) {
  $("waiting").textContent = error.message;
  $("progress").hidden = true;
}
