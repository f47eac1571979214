// How a condition stands on a case. overview.py sends these letters, and the styles use them too.

export const SOLVED = "s";
export const FAILED = "f";
/** A fault stopped it, and the next `vrl run` tries again. */
export const UNFINISHED = "u";
/** It is being played, or has not been begun. */
export const WAITING = "w";

export const isFinished = (standing) => standing === SOLVED || standing === FAILED;
