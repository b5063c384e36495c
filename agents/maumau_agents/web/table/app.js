// Shows the lobby or the table, as the address says.

import { openLobby } from "./lobby.js";
import { leaveTable, sitDown } from "./match.js";
import { $, ask, warn } from "./page.js";

async function route() {
  leaveTable();
  const { lobby, match, invites } = await ask("state");
  const seated = match && (location.hash === "#table" || (!location.hash && invites));
  history.replaceState(null, "", seated ? "#table" : "#lobby");
  [$("lobby").hidden, $("match").hidden] = [seated, !seated];
  if (seated) await sitDown(match);
  else openLobby(lobby, match);
}

addEventListener("hashchange", route);
addEventListener("pageshow", route); // Also when the browser comes back from the review.
addEventListener("unhandledrejection", (event) => warn(event.reason.message));
