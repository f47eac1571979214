// Makes a page repeatable, by turning off what a browser does in real time or outside the page.

const BOUNDARY_EVENTS = ["mouseover", "mouseout", "mouseenter", "mouseleave"];
const LATE_EVENTS = ["scroll", "resize", "select", "selectionchange"];
const PICKERS = "select:not([multiple], [size]), input:is([type=date], [type=time], [type=color])";

// This style sheet stops whatever moves in real time, and hides the package's panels. It also
// keeps each hour of daily-calendar on one line, which by itself it is only in a font like Arial.
const STILL = `<style>
  *, ::before, ::after { transition: none !important; animation: none !important; caret-color: transparent !important }
  ::-webkit-calendar-picker-indicator, ::-webkit-inner-spin-button { pointer-events: none }
  #reward-display, #sync-task-cover, #click-canvas, #query-wrap { display: none !important }
  #area .hour { white-space: nowrap }
</style>`;

function tame(view) {
  const intercept = (type, listener) => view.addEventListener(type, listener, true);

  // The browser sends these with its next frame, whenever that is. Those that pages need, we send.
  for (const type of [...BOUNDARY_EVENTS, ...LATE_EVENTS]) {
    intercept(type, (event) => event.isTrusted && event.stopImmediatePropagation());
  }
  let hovered = null;
  intercept("mousemove", (event) => {
    if (event.target !== hovered) crossBoundary(view, hovered, event);
    hovered = event.target;
  });

  // Native pop-ups lie outside the page, and would swallow the keys that follow.
  intercept("mousedown", (event) => {
    if (!event.target.matches?.("select") || !event.target.matches(PICKERS)) return;
    event.preventDefault();
    event.target.focus();
  });
  intercept("keydown", (event) => {
    if (/^( |Enter)$/.test(event.key) && event.target.matches(PICKERS)) event.preventDefault();
  });

  intercept("click", (event) => event.target.closest?.("a[href]") && event.preventDefault());
  intercept("submit", (event) => event.preventDefault());
  intercept("dragstart", (event) => event.isTrusted && event.preventDefault());
  view.alert = view.confirm = view.prompt = view.open = view.console.log = () => null;
  Object.defineProperty(view.document, "cookie", { get: () => "", set() {} });

  // An airline asks where the visitor is. It is refused as a browser would, but in page time.
  view.navigator.geolocation.getCurrentPosition = (_, refused) =>
    view.setTimeout(() => refused?.({ code: 1, PERMISSION_DENIED: 1 }));

  // Libraries draw numbers for their ids as they load, before the episode's seed is set.
  let state = 1;
  view.Math.random = () => (state = (state * 48271) % 2147483647) / 2147483647;
}

// Sends the events that tell a page that the mouse has gone from one element to another.
function crossBoundary(view, from, { target: to, clientX, clientY, buttons }) {
  const send = (element, type, bubbles, relatedTarget) =>
    element.dispatchEvent(
      new view.MouseEvent(type, {
        view,
        bubbles,
        cancelable: bubbles,
        relatedTarget,
        clientX,
        clientY,
        buttons,
      }),
    );
  const apart = (element, other) =>
    element && !element.contains(other) ? [element, ...apart(element.parentElement, other)] : [];
  if (from?.isConnected) {
    send(from, "mouseout", true, to);
    for (const element of apart(from, to)) send(element, "mouseleave", false, to);
  } else from = null;
  send(to, "mouseover", true, from);
  for (const element of apart(to, from).reverse()) send(element, "mouseenter", false, from);
}

// The browser would take the focus from a disabled or hidden element with its next frame.
function dropStaleFocus({ document: { activeElement } }) {
  const shown = activeElement.checkVisibility({ checkVisibilityCSS: true });
  if (!shown || activeElement.matches(":disabled")) activeElement.blur();
}

// Some pages echo typed text as HTML. No script in it runs, but these tags could still send the
// frame elsewhere, keep moving, or hide the DOM's own properties behind their names.
function keepTypedMarkupInert(view) {
  const active =
    /<(?=\/?(meta|base|link|style|script|i?frame|object|embed|marquee|video|audio|animate|set|form)|(img|image)\b[^<]*\bname\b)/gi;
  const { prototype } = view.Element;
  const { get, set } = Object.getOwnPropertyDescriptor(prototype, "innerHTML");
  Object.defineProperty(prototype, "innerHTML", {
    get,
    set(markup) {
      set.call(this, typeof markup === "string" ? markup.replace(active, "&lt;") : markup);
    },
  });
}

// Notes which elements listen for the mouse, which the DOM does not tell.
function watchListeners(view, listeners) {
  const { prototype } = view.EventTarget;
  const add = prototype.addEventListener;
  prototype.addEventListener = function (type, ...rest) {
    if (this && /^(click|mousedown|mouseup)$/.test(type)) {
      listeners.set(this, (listeners.get(this) ?? new Set()).add(type));
    }
    return add.call(this ?? view, type, ...rest);
  };
}
