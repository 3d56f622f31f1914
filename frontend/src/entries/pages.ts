// Small aids for the server's own pages. Each acts only where a page asks for it by attribute.
import { confirmBeforeSending, copyOnClick, ignoreSecondPress } from "../pages/buttons";
import {
  disableKeepWhileStale,
  fillListsWhenUsed,
  measureDisplay,
  passTokenFromFragment,
  refuseLargeFiles,
  tickAll,
} from "../pages/forms";
import { localiseTimes, refreshWhileWaiting } from "../pages/time";

passTokenFromFragment();
measureDisplay();
tickAll();
refuseLargeFiles();
disableKeepWhileStale();
fillListsWhenUsed();
copyOnClick();
confirmBeforeSending();
ignoreSecondPress();
localiseTimes();
refreshWhileWaiting();

// The back button must ask the server, which knows whether this page may still be seen.
addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});
