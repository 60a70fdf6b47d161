// A view's state as strings in the URL's hash, so that each view has a link and Back works.
//
//   ec.state.watch(render)                 calls render(state) now and after each change
//   ec.state.set({run: "a", node: null})   null removes a key; {replace: true} adds no history
//   ec.state.link({run: "a"})              the href that makes the same change
"use strict";

ec.state = (() => {
  const watchers = [];
  const get = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const notify = () => watchers.forEach((watcher) => watcher(get()));
  addEventListener("hashchange", notify);

  function link(changes) {
    const entries = Object.entries({ ...get(), ...changes });
    return `#${new URLSearchParams(entries.filter(([, value]) => (value ?? "") !== ""))}`;
  }

  function set(changes, { replace = false } = {}) {
    if (link(changes) === link({})) return;
    history[replace ? "replaceState" : "pushState"](null, "", link(changes));
    notify();
  }

  function watch(watcher) {
    watchers.push(watcher);
    watcher(get());
  }

  return { get, set, link, watch };
})();
