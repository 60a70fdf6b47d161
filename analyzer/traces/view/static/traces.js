// The frame: the tabs, the choice of run, worker and step, and what is wrong with the files.
"use strict";

// What the URL names may be in a file that is still being read.
traces.NotYet = class extends Error {
  message = "Reading traces…";
};

(() => {
  const { h } = ec;
  const [BUSY_POLL, IDLE_POLL] = [400, 2000];

  // Each view says which choices it depends on. It is drawn by draw(now, about): see `drawView`.
  const VIEWS = {
    overview: { title: "Overview", uses: ["run"], draw: traces.overview },
    ranks: { title: "Ranks", uses: ["run", "step"], draw: traces.ranks },
    runtime: { title: "Runtime", uses: ["run", "worker", "step", "clock"], draw: traces.timeline },
    dag: { title: "DAG", uses: ["run", "worker", "step"], draw: traces.flow },
    communication: { title: "Communication", uses: [], draw: traces.communication },
    operators: { title: "Operators", uses: ["run", "worker", "step", "clock"], draw: traces.operators },
  };
  const TITLES = Object.fromEntries(Object.entries(VIEWS).map(([key, { title }]) => [key, title]));

  const [tabs, menus, notices] = [h("span"), h("span.menus"), h("div.notices")];
  const status = h("span.muted", { role: "status" });
  const pane = h("section.pane");
  document.body.append(ec.header("traces", tabs, menus, status), notices, h("main", pane));

  const notice = (tone, title, items) =>
    items.length > 0 &&
    h(
      "details.notice",
      { class: tone, open: items.length < 3 && "" },
      h("summary", `${title}: ${items.length}`),
      h(
        "ul",
        items.map((item) => h("li", item)),
      ),
    );

  async function drawView(now, { uses, draw }, { runs, loading, problems }) {
    const [choices, shown] = [{}, []];
    function choose(key, names, options, describe) {
      if (!uses.includes(key)) return null;
      try {
        return (choices[key] = now.pick(key, names, options));
      } finally {
        // Also for a name that is unknown, which can then be put right with the menu.
        shown.push(ec.select(traces.figures.capital(key), key, names, describe));
        now.show(menus, shown);
      }
    }

    const unread = problems.map(({ file, error }) => `${file}: ${error}`);
    const unreadable = notice("bad", "Files that could not be read", unread);
    now.show(notices, unreadable);
    if (!runs.length && loading) throw new traces.NotYet();
    if (!runs.length && !now.state.run)
      throw new Error("There is no readable trace here yet. The folder is rescanned every 10 s.");
    const run = choose("run", runs);
    if (run === null) return draw(now, { runs, loading });

    const summary = await ec.ask("summary", { run });
    const profiles = Object.values(summary.workers);
    const warnings = profiles.flatMap((profile) => profile.warnings);
    now.show(notices, unreadable, notice("warn", "Warnings in this run", warnings));
    const inRun = { sticky: true, where: `The run ${run}` };
    const { withRank } = traces.figures;
    const worker = choose("worker", Object.keys(summary.workers), inRun, withRank(summary));
    const steps = Object.assign(
      {},
      ...(worker === null ? profiles : [summary.workers[worker]]).map((profile) => profile.steps),
    );
    const inWorker = worker === null ? inRun : { ...inRun, where: `The worker ${worker}` };
    // The ranks are best seen in a step that one of them holds up.
    const fallback = worker === null ? summary.straggler?.in_steps[0] : undefined;
    const step = steps[choose("step", Object.keys(steps), { ...inWorker, fallback })];
    const hasKernels = Object.values(step?.phases_device_us ?? {}).some(Boolean);
    choose("clock", hasKernels ? ["device", "host"] : ["host"], { where: "This step" });
    return draw(now, { choices, summary, step, loading, pane });
  }

  ec.state.resets({
    view: ["zoom", "node"],
    run: ["worker", "fold", "clock"],
    worker: ["step"],
    step: ["zoom", "node", "open"],
    clock: ["zoom"],
    fold: ["zoom", "node"],
  });
  ec.keys.selection("node");
  ec.follow("runs", ({ loading }) => (loading ? BUSY_POLL : IDLE_POLL));
  ec.view(pane, async (now) => {
    now.show(tabs, ec.tabs("view", TITLES));
    const view = VIEWS[now.pick("view", Object.keys(VIEWS))];
    now.show(tabs, ec.tabs("view", TITLES));
    now.subject = view.title;
    const known = await ec.ask("runs");
    now.show(status, known.waiting > 0 && `Reading ${ec.plural(known.waiting, "file")}…`);
    return drawView(now, view, known).catch((error) => {
      throw known.loading && error instanceof ec.Unknown ? new traces.NotYet() : error;
    });
  });
})();
