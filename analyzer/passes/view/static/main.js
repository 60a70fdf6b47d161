// The frame: draws the page that the URL names, and again when the dumps change.
"use strict";

(() => {
  const { h } = ec;
  const PAGES = { browse: "Browse", compare: "Compare" };
  const MOST_SKIPPED = 100;

  const [tabs, choices, matchControls] = [h("div"), h("div.choices"), h("span")];
  const [notices, main] = [h("div"), h("main")];
  const [title, href] = ec.data?.back ?? [];
  const back = href && h("a", { href }, `← ${title}`);
  document.body.append(
    ec.header("passes", back, tabs, choices, passes.search.field, matchControls),
    notices,
    main,
  );

  ec.state.resets({
    page: ["model", "target"],
    run: ["target", "model"],
    target: ["model"],
    model: ["pass"],
    q: ["match"],
    pass: ["subgraph", "a", "b", "type"],
    attributes: ["type"],
    subgraph: ["type"],
    a: ["type"],
    b: ["type"],
    type: ["part", "refpart", "targetpart"],
    part: ["node", "zoom", "match"],
    refpart: ["refnode", "refzoom", "match"],
    targetpart: ["targetnode", "targetzoom", "match"],
  });
  ec.keys.selection("node", "refnode", "targetnode");
  if (!ec.data) ec.follow("api/runs");

  ec.view(main, async (now) => {
    const page = now.pick("page", Object.keys(PAGES));
    now.subject = page;
    now.show(tabs, ec.tabs("page", PAGES, "Page"));
    const { runs, skipped, advice } = await passes.ask("runs");
    now.show(
      notices,
      skipped.length > 0 &&
        h(
          "details.notice.warn",
          h("summary", `${ec.plural(skipped.length, "file")} skipped`),
          skipped.slice(0, MOST_SKIPPED).map((problem) => h("p", problem)),
        ),
      page === "compare" && ec.data?.leftOut && h("div.notice", ec.data.leftOut),
    );
    if (!runs.length) return h("div.empty", h("p", advice), h("p", "New dumps will appear here."));

    // A page adds each menu before it picks from it, so that the menu is there if the name is not.
    const [menus, matches] = [[], []];
    now.show(choices, menus);
    now.show(matchControls, matches);
    return passes[page](now, runs, { menus, matches });
  });
})();
