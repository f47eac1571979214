// The page that a tab stays on. Each trial gets a new frame in it, and with that a new document and
// new JavaScript globals, for a fraction of the cost of a navigation. Python calls `vrl`.

const NONCE = document.currentScript.nonce;
const SETTLE = 1000;
const sources = new Map();

class Task {
  clock = new Clock();
  frame = document.body.appendChild(document.createElement("iframe"));
  view = this.frame.contentWindow;

  constructor() {
    this.view.document.open();
    this.clock.install(this.view);
    tame(this.view);
    this.listeners = watchListeners(this.view);
  }

  async load({ markup, scripts }) {
    const page = this.view.document;
    const [head, body] = markup.map((name) => sources.get(name));
    page.write(head + STILL);
    for (const name of scripts) {
      const script = page.createElement("script");
      script.nonce = NONCE;
      script.text = sources.get(name);
      page.head.append(script);
    }
    const loaded = new Promise((resolve) => this.frame.addEventListener("load", resolve));
    page.write(body);
    page.close();
    await loaded;
  }

  start(seed, boxes) {
    const { core, document: page } = this.view;
    this.boxes = boxes;
    this.view.focus();
    this.clock.advance(SETTLE);
    page.body.removeEventListener("click", core.canvasDrawClick);
    core.canvasClear = core.countdownTimer = () => {};
    core.EPISODE_MAX_TIME = Number.MAX_SAFE_INTEGER;
    this.view.Math.seedrandom(seed);
    core.startEpisodeReal();
    const said = core.getUtterance();
    return { task: said.utterance ?? said, ...this.observe(SETTLE) };
  }

  observe(milliseconds) {
    this.clock.advance(milliseconds);
    const { WOB_DONE_GLOBAL: done, WOB_RAW_REWARD_GLOBAL: reward } = this.view;
    if (done) return { done, reward };
    this.mirror = new Mirror(this.view, this.boxes);
    return { done, html: this.mirror.html };
  }

  locate(xpath, clicking) {
    const element = find(this.mirror, xpath);
    if (clicking && element.matches(":disabled")) throw new Refusal("That element is disabled.");
    if (clicking && element.localName === "option") return this.choose(element);
    return reach(element);
  }

  choose(option) {
    const list = option.closest("select");
    list.focus();
    if (option.selected && !list.multiple) return null;
    option.selected = !option.selected;
    for (const type of ["input", "change"]) {
      list.dispatchEvent(new this.view.Event(type, { bubbles: true }));
    }
    return null;
  }

  scroll(xpath, pixels) {
    let element = find(this.mirror, xpath);
    while (element && !(scrolls(element) && element.scrollHeight > element.clientHeight)) {
      element = element.parentElement;
    }
    if (!element) throw new Refusal("Neither that element nor any around it scrolls.");
    element.scrollTop += pixels;
    element.dispatchEvent(new this.view.Event("scroll"));
  }

  selection() {
    return this.view.document.activeElement?.type === "password" ? "" : selectedText(this.view);
  }

  choices() {
    return listChoices(this.mirror, this.listeners);
  }
}

let task = new Task();

window.vrl = {
  async open(page, newSources, seed, boxes) {
    for (const [name, source] of Object.entries(newSources)) sources.set(name, source);
    await task.load(page);
    return { value: task.start(seed, boxes) };
  },

  clear() {
    task.frame.remove();
    task = new Task();
  },

  call(method, ...args) {
    try {
      return { value: task[method](...args) };
    } catch (error) {
      if (error instanceof Refusal) return { refusal: error.message };
      throw error;
    }
  },
};
