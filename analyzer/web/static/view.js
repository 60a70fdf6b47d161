// Draws the page from the URL: now, after each choice, and when the server's data changes.
//
//   ec.state.resets({run: ["step"], step: ["zoom"]});
//   ec.follow("runs");
//   ec.view(main, async (now) => {
//     const {runs} = await ec.ask("runs");
//     const run = now.pick("run", runs);
//     const steps = await ec.ask("steps", {run});
//     const step = now.pick("step", steps, {sticky: true, where: `The run ${run}`});
//     now.show(bar, ec.select("Run", "run", runs), ec.select("Step", "step", steps));
//     const layout = await ec.ask("layout", {run, step});
//     return ec.keep("graph", [run, step, layout], () => ec.graph(layout, ...).element);
//   });
//
// What the function returns goes in `main`, and `now.show` fills other parts at the same moment. A
// part that it leaves out is emptied. A drawing that a later choice overtakes is dropped, so put any
// other change, such as selecting a node, in `now.after(() => ...)`. If the function throws, the
// error's message takes the content's place.
//
// `now.state` is the state. `now.pick(key, items, options)` is the item that the URL names, where
// items are names or have a `name`. A name that is not among them is said, and nothing is drawn for
// it. With no name in the URL the default is written there, so new data cannot change it. Options:
//
//   fallback      the default, if not the first item. With null, the key is optional
//   sticky        after `ec.state.resets` has dropped the key, prefer the name that it last had
//   among         the items that may be the default, such as those that a search has found
//   noun, where   for the message: "<where> has no <noun> “name”."
//
// `now.pin(changes)` records any other default, and `throw new ec.Unknown(...)` reports any other
// name. `ec.keep(slot, key, make)` returns what it made last in that slot while `key` is equal as
// JSON. Set `now.subject` to what makes this another page, which then opens at its top.
// `await ec.drawn()` waits until the page shows the present state.
"use strict";

(() => {
  const { h, state } = ec;
  const MOST_OFFERED = 8;
  const lastPicked = new Map();
  const kept = new Map();
  let drawing = null;

  ec.Unknown = class extends Error {
    constructor(key, name, { noun = key, where = null, names = [] } = {}) {
      super(`${where ? `${where} has` : "There is"} no ${noun} “${name}”.`);
      Object.assign(this, { key, names });
    }
  };

  function explain(error) {
    const isMistake = error instanceof TypeError || error instanceof ReferenceError;
    if (isMistake) reportError(error);
    if (!(error instanceof ec.Unknown)) return h("p.empty", { role: "status" }, error.message);
    const { key, names, message } = error;
    const offer = (name, index) => [index > 0 && ", ", ec.link({ [key]: name }, name)];
    return h(
      "div.empty.unknown",
      h("p.notice.warn", { role: "alert" }, message),
      names.length > 0 && names.length <= MOST_OFFERED
        ? h("p", "Choose from ", names.map(offer), ".")
        : h("p", ec.link({ [key]: null }, "Go on without it")),
    );
  }

  function turn(isLatest) {
    const [parts, finishes] = [new Map(), []];
    const now = { state: state.get() };
    now.show = (part, ...content) => parts.set(part, content);
    now.after = (finish) => finishes.push(finish);
    now.pin = (changes) => {
      now.state = state.tidy({ ...now.state, ...changes });
      if (isLatest()) state.pin(changes);
    };
    now.pick = (key, items, options = {}) => {
      const { among = items, fallback = among[0], sticky = false, ...wording } = options;
      const find = (name, some = items) => some.find((item) => ec.nameOf(item) === name);
      const wanted = now.state[key];
      if (wanted !== undefined && find(wanted) === undefined) {
        throw new ec.Unknown(key, wanted, { ...wording, names: items.map(ec.nameOf) });
      }
      const item = find(wanted) ?? (sticky ? find(lastPicked.get(key), among) : null) ?? fallback;
      if (isLatest() && item) lastPicked.set(key, ec.nameOf(item));
      now.pin({ [key]: ec.nameOf(item) });
      return item;
    };
    return { now, parts, finishes };
  }

  // An element that stays in its place is left alone, and so is whatever the reader does in it.
  function put(part, content) {
    const children = content.flat(Infinity).filter(Boolean);
    const isSame = (child, index) => child === part.childNodes[index];
    if (children.length !== part.childNodes.length || !children.every(isSame))
      ec.fill(part, children);
  }

  ec.view = (main, draw) => {
    let latest = 0;
    let filled = [];
    async function render() {
      const mine = ++latest;
      const { now, parts, finishes } = turn(() => mine === latest);
      main.ariaBusy = "true";
      const content = await (async () => draw(now))().catch(explain);
      if (mine !== latest) return;
      parts.set(main, [content]);
      ec.keepPlace(now.subject, () => {
        for (const part of filled) if (!parts.has(part)) put(part, []);
        for (const [part, children] of parts) put(part, children);
        filled = [...parts.keys()];
        main.ariaBusy = null;
        dispatchEvent(new Event("ec:drawn"));
        finishes.forEach((finish) => finish());
      });
    }
    const redraw = () => (drawing = render());
    addEventListener("ec:data", redraw);
    state.watch(redraw);
  };

  ec.drawn = async () => {
    for (let awaited; awaited !== drawing;) await (awaited = drawing);
  };

  ec.keep = (slot, key, make) => {
    const text = JSON.stringify(key);
    if (!kept.has(slot) || kept.get(slot).text !== text) kept.set(slot, { text, made: make() });
    return kept.get(slot).made;
  };
})();
