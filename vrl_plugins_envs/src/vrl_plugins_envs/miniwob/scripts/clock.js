// Page time. It stands still, except in `advance`, which runs the timers that fall due.

const EPOCH = Date.UTC(2017, 0, 2, 12);
const FRAME = 500; // Times are in milliseconds. Nobody watches an animation, so few frames do.
const LONGEST_ANIMATION = 2000;
const SHORTEST_DELAY = 4; // As in a browser, even a timer that sets itself lets time pass.

class Clock {
  now = 0;
  #timers = new Map();
  #lastId = 0;
  #lastFrame = 0;

  install(view) {
    const clock = this;
    const date = () => EPOCH + clock.now;
    view.Date = new Proxy(view.Date, {
      construct: (RealDate, args) => new RealDate(...(args.length ? args : [date()])),
      apply: (RealDate) => new RealDate(date()).toString(),
    });
    view.Date.now = date;
    view.performance.now = () => clock.now;
    view.setTimeout = (run, delay, ...args) => clock.#add(() => run.apply(view, args), delay);
    view.setInterval = (run, delay, ...args) =>
      clock.#add(() => run.apply(view, args), delay, true);
    view.requestAnimationFrame = view.webkitRequestAnimationFrame = (run) =>
      (clock.#lastFrame = clock.#add(() => run(clock.now), FRAME - (clock.now % FRAME)));
    view.clearTimeout = view.clearInterval = (id) => void clock.#timers.delete(id);
    view.cancelAnimationFrame = view.webkitCancelAnimationFrame = view.clearTimeout;
  }

  // Advances, and then a little further if an animation is still running.
  settle(milliseconds) {
    this.advance(milliseconds);
    const latest = this.now + LONGEST_ANIMATION;
    while (this.#timers.has(this.#lastFrame) && this.now < latest) this.advance(FRAME);
  }

  advance(milliseconds) {
    const end = this.now + milliseconds;
    for (let next = this.#earliest(); next && next.due <= end; next = this.#earliest()) {
      this.now = next.due;
      if (next.repeats) next.due += next.delay;
      else this.#timers.delete(next.id);
      try {
        next.run();
      } catch {
        // A browser carries on after an error in a page's timer.
      }
    }
    this.now = end;
  }

  #add(run, asked, repeats = false) {
    const id = ++this.#lastId;
    const delay = Math.max(Math.floor(asked) || 0, SHORTEST_DELAY);
    this.#timers.set(id, { id, run, delay, repeats, due: this.now + delay });
    return id;
  }

  #earliest() {
    let earliest = null;
    for (const timer of this.#timers.values()) {
      if (!earliest || timer.due < earliest.due) earliest = timer;
    }
    return earliest;
  }
}
