// The frame: draws the page that the URL names, and again when the dumps change.
"use strict";

(async () => {
  const { h, fill } = ec;
  const { ask, empty, plural } = passes;
  const POLL_MS = 2000;

  const tabs = h("nav.tabs", { "aria-label": "Page" });
  const controls = h("div.choices");
  const notices = h("div");
  const offline = h("div.notice.bad", { hidden: true }, "The server does not answer.");
  const main = h("main");
  const search = h("input", {
    type: "search",
    placeholder: "Search passes and nodes  /",
    "aria-label": "Search passes and nodes",
    oninput: () => ec.state.set({ q: search.value.trim(), part: null }, { replace: true }),
  });
  document.body.append(ec.header("passes", tabs, controls, search), offline, notices, main);

  let index;
  let latest = 0;

  async function build(state) {
    try {
      index = await ask("runs");
      if (!index.runs.length)
        return { content: empty("No dumps yet. New ones appear here as they are written.") };
      return await (state.page === "compare" ? passes.compare : passes.browse)(index, state);
    } catch (error) {
      return { content: empty(error.message) };
    }
  }

  // Replaces the content, keeping the focus and the list's place.
  function replace(view) {
    const focused = document.activeElement;
    const scrolled = main.querySelector(".scroll")?.scrollTop ?? 0;
    fill(controls, view.controls);
    fill(main, view.content);
    main.querySelector(".scroll")?.scrollTo(0, scrolled);
    main.querySelector(".scroll [aria-current]")?.scrollIntoView({ block: "nearest" });
    const twins = [...document.querySelectorAll("[data-focus]")];
    const twin = twins.findLast((element) => element.dataset.focus === focused.dataset.focus);
    (focused.isConnected ? focused : twin)?.focus({ preventScroll: true });
  }

  async function render(state) {
    const turn = ++latest;
    main.ariaBusy = "true";
    const view = await build(state);
    if (turn !== latest) return;
    main.ariaBusy = null;
    const comparing = state.page === "compare";
    const tab = (page, current, text) =>
      h(
        "a",
        {
          href: `#${new URLSearchParams({ page, ...view.where })}`,
          "aria-current": current && "page",
        },
        text,
      );
    fill(tabs, tab("browse", !comparing, "Browse"), tab("compare", comparing, "Compare"));
    search.hidden = comparing;
    if (document.activeElement !== search) search.value = state.q ?? "";
    fill(
      notices,
      index?.skipped.length > 0 &&
        h(
          "details.notice.warn",
          h("summary", `${plural(index.skipped.length, "file")} skipped`),
          index.skipped.slice(0, 100).map((problem) => h("p", problem)),
        ),
    );
    replace(view);
  }

  ec.state.watch(render);
  while (!ec.data) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (document.hidden) continue;
    const now = await ec.get("api/runs").catch(() => null);
    offline.hidden = Boolean(now);
    if (now && now.revision !== index?.revision) {
      passes.forget();
      await render(ec.state.get());
    }
  }
})();
