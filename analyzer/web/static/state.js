// A page's state: strings in the URL's hash, so that every view has a link and Back works.
//
//   ec.state.get()                          {run: "a", ...}
//   ec.state.set({run: "b", node: null})    a reader's choice: null removes a key, the page redraws,
//                                           and history grows unless {replace: true} follows
//   ec.state.pin({sort: "-Time"})           records what is on the screen already: no redraw
//   ec.state.link({run: "b"})               the href that makes a choice; `ec.link` builds on it
//   ec.state.resets({run: ["step"], step: ["zoom"]})
//                                           choosing another run drops the step, and so the zoom
//   ec.state.visit()                        a number that changes with each step of the history
//   ec.state.watch(listener)                calls listener(state) now and after each choice
//
// A link names things, and not their positions, which change when the data is made again.
"use strict";

ec.state = (() => {
  // Browsers refuse more than about ten changes of the URL in a second.
  const WRITE_MS = 120;
  const watchers = [];
  const dependents = new Map();
  let current, written, timer;
  let visits = 0;

  // In a tab of TensorBoard, the address that the reader sees is that of the page around the frame.
  // It begins with the tab's name, and TensorBoard does not read a "+" as a space.
  const tab = frameElement && new URLSearchParams(location.search).get("tab");
  const outer = tab ? parent : window;
  const address = (state) =>
    tab ? `#${tab}&${new URLSearchParams(state)}`.replaceAll("+", "%20") : hashOf(state);
  const isOurs = () => !tab || outer.location.hash.split("&")[0] === `#${tab}`;

  const get = () => ({ ...current });
  const hashOf = (state) => `#${new URLSearchParams(state)}`;
  const notify = () => watchers.forEach((watcher) => watcher(get()));
  const tidy = (state) =>
    Object.fromEntries(
      Object.entries(state)
        .filter(([, value]) => (value ?? "") !== "")
        .map(([key, value]) => [key, `${value}`]),
    );

  function read() {
    visits++;
    written = outer.location.hash;
    current = tidy(Object.fromEntries(new URLSearchParams(written.slice(1))));
  }
  read();
  outer.addEventListener("hashchange", () => {
    if (!isOurs()) return;
    read();
    notify();
  });

  function write(how = "replaceState") {
    clearTimeout(timer);
    timer = null;
    // The reader has gone to another address, and its event is still to come.
    if (outer.location.hash !== written) return;
    if (address(current) !== (written || "#"))
      outer.history[how](outer.history.state, "", address(current));
    written = outer.location.hash;
  }

  function after(changes) {
    const dropped = new Set(
      Object.keys(changes).filter((key) => `${changes[key] ?? ""}` !== (current[key] ?? "")),
    );
    for (const key of dropped) dependents.get(key)?.forEach((other) => dropped.add(other));
    const cleared = Object.fromEntries([...dropped].map((key) => [key, null]));
    return tidy({ ...current, ...cleared, ...changes });
  }

  function set(changes, { replace = false } = {}) {
    const next = after(changes);
    if (hashOf(next) === hashOf(current)) return;
    write();
    current = next;
    if (!replace) visits++;
    write(replace ? "replaceState" : "pushState");
    notify();
  }

  // `often` is for a drag or a wheel: the address then follows a moment later.
  function pin(changes, { often = false } = {}) {
    current = tidy({ ...current, ...changes });
    if (often) timer ??= setTimeout(write, WRITE_MS);
    else write();
  }

  function resets(rules) {
    for (const [key, others] of Object.entries(rules)) dependents.set(key, others);
  }

  function watch(watcher) {
    watchers.push(watcher);
    watcher(get());
  }

  const link = (changes) => hashOf(after(changes));
  return { get, set, pin, resets, watch, tidy, link, visit: () => visits };
})();
