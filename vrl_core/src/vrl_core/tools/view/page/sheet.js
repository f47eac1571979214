// The scrolling part of a case: what is in sight, and how the reader's place in it is kept.

import { $ } from "./dom.js";

const HEAD_HEIGHT = 60;

export const sheet = $("sheet");
export const items = () => [...sheet.querySelectorAll(".item")];
export const folds = () => [...sheet.querySelectorAll(".fold")];

const top = (element) => element.getBoundingClientRect().top;

export function isInSight(element) {
  const box = element.getBoundingClientRect();
  const inView = box.bottom > top(sheet) + HEAD_HEIGHT && box.top < innerHeight;
  return inView && !element.closest(".fold:not([open])");
}

/** Whatever `change` does, even if it makes the cards anew, the item being read stays put. */
export function keepingPlace(change) {
  const inSight = items().filter(isInSight);
  const current = inSight.find((item) => item.matches(".current"));
  const first = inSight.find((item) => top(item) >= top(sheet) + HEAD_HEIGHT) ?? inSight[0];
  const anchor = current ?? (sheet.scrollTop > 0 && first);
  const [before, focused] = [anchor && top(anchor), document.activeElement];
  const unfolded = folds().flatMap((fold) => (fold.open ? fold.places[0] : []));
  change();
  for (const fold of folds()) if (unfolded.includes(fold.places[0])) fold.unfold();
  const same = anchor && items().find(({ place }) => place === anchor.place);
  if (same) sheet.scrollTop += top(same) - before;
  if (focused?.isConnected) focused.focus({ preventScroll: true });
}
