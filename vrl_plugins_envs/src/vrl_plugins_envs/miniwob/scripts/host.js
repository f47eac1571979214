// The page that a tab stays on. Each trial gets a new frame in it, and with that a new document and
// new JavaScript globals, for a fraction of the cost of a navigation. Python calls `vrl`.

const NONCE = document.currentScript.nonce;
const START_UP = 1000; // Milliseconds of page time pass after loading, and again after the start.
const sources = new Map(); // The parts of pages, by name.

class Task {
  clock = new Clock();
  listeners = new WeakMap();
  frame = addFrame();
  judge = this.#blank(this.frame); // This window sets and scores the task.
  view = this.judge; // This one is played in. It differs only on an airline's site.

  // `page` and `site` name their parts. `newSources` holds those that this tab has not seen yet.
  async start([page, site], newSources, seed, boxes) {
    for (const [name, source] of Object.entries(newSources)) sources.set(name, source);
    this.boxes = boxes;
    await this.#write(this.frame, page);
    this.clock.advance(START_UP);
    const { core, document } = this.judge;
    const inner = site && document.getElementById("wrap");
    if (inner) Object.defineProperty(inner, "src", { set() {} }); // It is written below.

    // The package's click markers and its time limit are turned off.
    document.body.removeEventListener("click", core.canvasDrawClick);
    core.canvasClear = core.countdownTimer = () => {};
    core.EPISODE_MAX_TIME = Number.MAX_SAFE_INTEGER;
    this.view.focus();
    this.judge.Math.seedrandom(seed);
    core.startEpisodeReal();
    const said = core.getUtterance();
    for (const image of document.images) {
      if (!image.complete) await new Promise((resolve) => (image.onload = image.onerror = resolve));
    }

    if (inner) {
      this.view = this.#blank(inner);
      await this.#write(inner, site);
      this.view.focus();
    }
    keepTypedMarkupInert(this.view);
    return { task: said.utterance ?? said, ...this.observe(START_UP) };
  }

  // Lets page time pass, and returns the state that the page is then in.
  observe(milliseconds, withChoices = false) {
    dropStaleFocus(this.view);
    this.clock.settle(milliseconds);
    dropStaleFocus(this.view);
    const { WOB_DONE_GLOBAL: done, WOB_RAW_REWARD_GLOBAL: reward } = this.judge;
    if (done) return { done, reward };
    this.mirror = new Mirror(this.view, this.boxes);
    const field = this.view.document.activeElement;
    const filled = (field.isContentEditable ? field.textContent : field.value)?.length ?? 0;
    const choices = withChoices ? this.choices() : null;
    return { done, html: this.mirror.html, filled, focus: kindOfFocus(field), choices };
  }

  // Returns where to send the mouse, what is there, and how many elements the XPath matches.
  aim(name, xpath) {
    const copies = findAll(this.mirror, xpath);
    const point = this.#pointOn(this.mirror.originals.get(copies[0]), name);
    return { point, matches: copies.length, description: describe(copies[0]) };
  }

  // The point is null for an option, which is chosen here.
  #pointOn(element, name) {
    if (name === "movemouse") return reach(element);
    if (element.matches(":disabled")) throw new Refusal("That element is disabled.");
    return element.matches("select option") ? this.#choose(element) : reach(element);
  }

  scroll(xpath, pixels) {
    let element = this.mirror.originals.get(findAll(this.mirror, xpath)[0]);
    while (element && !scrollRange(element)) element = element.parentElement;
    if (!element) throw new Refusal("Neither that element nor any around it scrolls.");
    element.scrollTop += pixels;
    element.dispatchEvent(new this.view.Event("scroll"));
  }

  selection() {
    return this.view.document.activeElement.type === "password" ? "" : selectedText(this.view);
  }

  choices() {
    return listChoices(this.mirror, this.listeners);
  }

  // The frame is transparent until a picture is wanted, which spares drawing it.
  reveal() {
    this.frame.style.opacity = 1;
  }

  #choose(option) {
    const list = option.closest("select");
    list.focus();
    if (option.selected && !list.multiple) return null;
    option.selected = !option.selected;
    for (const type of ["input", "change"]) {
      list.dispatchEvent(new this.view.Event(type, { bubbles: true }));
    }
    return null;
  }

  // Returns the frame's window, empty and with page time installed, before any script has run.
  #blank({ contentWindow: view }) {
    view.document.open();
    this.clock.install(view);
    tame(view);
    watchListeners(view, this.listeners);
    return view;
  }

  // A script is added as a node, since a library that was parsed as markup would be compiled anew.
  async #write(frame, parts) {
    const page = frame.contentDocument;
    const loaded = new Promise((resolve) => frame.addEventListener("load", resolve));
    parts.forEach((name, place) => {
      const isMarkup = place % 2 === 0;
      if (isMarkup) return page.write(sources.get(name), place === 0 ? STILL : "");
      const script = page.createElement("script");
      script.nonce = NONCE;
      script.text = sources.get(name);
      page.head.append(script);
    });
    page.close();
    await loaded;
  }
}

// A frame with no address would navigate to about:blank, and keep the browser and Playwright busy
// with that. An empty script as its address leaves it on the document that it is born with.
function addFrame() {
  const frame = document.createElement("iframe");
  frame.src = "javascript:";
  return document.body.appendChild(frame);
}

function kindOfFocus(element) {
  if (element === element.ownerDocument.body) return "nothing";
  return element.readOnly ? "read-only" : "other";
}

let task = new Task();

window.vrl = {
  // The answer is JSON text, which crosses Playwright faster than an object does.
  async call(method, ...args) {
    try {
      return JSON.stringify({ value: await task[method](...args) });
    } catch (error) {
      if (error instanceof Refusal) return JSON.stringify({ refusal: error.message });
      throw error;
    }
  },

  clear(collectsGarbage) {
    task.frame.remove();
    task = new Task();
    if (collectsGarbage) gc();
  },
};
