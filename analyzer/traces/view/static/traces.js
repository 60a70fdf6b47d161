// The frame: tabs, the choice of run, worker and step, and polling for files that have come in.
"use strict";

(() => {
  const { h } = ec;
  const [BUSY_POLL, IDLE_POLL] = [400, 3000];

  // Each view says which choices it depends on, its route, and how to draw the answer.
  const VIEWS = {
    overview: { title: "Overview", uses: ["run"], draw: traces.overview },
    runtime: {
      title: "Runtime",
      uses: ["run", "worker", "step", "clock"],
      route: "runtime",
      draw: traces.timeline,
    },
    dag: {
      title: "DAG",
      uses: ["run", "worker", "step", "clock"],
      route: "dag",
      draw: (dag) => traces.flow(dag, pane.getBoundingClientRect()),
    },
    communication: {
      title: "Communication",
      uses: [],
      route: "communication_timing",
      draw: traces.communication,
    },
    operators: {
      title: "Operators",
      uses: ["run", "worker", "step"],
      route: "operators",
      draw: traces.operators,
    },
  };

  const tabs = h("nav.tabs");
  const status = h("span.muted", { role: "status" });
  const notices = h("div.notices");
  const pane = h("section.pane");
  const choosers = Object.fromEntries(
    ["run", "worker", "step", "clock"].map((name) => {
      const select = h("select", { name, onchange: () => ec.state.set({ [name]: select.value }) });
      return [name, h("label", { hidden: true }, name[0].toUpperCase() + name.slice(1), select)];
    }),
  );
  document.body.append(
    ec.header("traces", tabs, Object.values(choosers), status),
    notices,
    h("main", pane),
  );

  let known = { runs: [], problems: [], loading: true, version: null };
  let summary = { key: null };
  let drawn = null;
  let turn = 0;

  // Offers the options, and returns the wanted one if it is among them, else the first.
  function choose(name, options, wanted, view) {
    const chosen = options.includes(wanted) ? wanted : options[0];
    const select = choosers[name].lastChild;
    if (String([...select.options].map((option) => option.value)) !== String(options)) {
      ec.fill(
        select,
        options.map((value) => h("option", { value }, value)),
      );
    }
    select.value = chosen;
    choosers[name].hidden =
      !view.uses.includes(name) || options.length < (name === "clock" ? 2 : 1);
    return chosen;
  }

  function notify(run) {
    const list = (tone, title, items) =>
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
    ec.fill(
      notices,
      list(
        "bad",
        "Files that could not be read",
        known.problems.map(({ file, error }) => `${file}: ${error}`),
      ),
      list(
        "warn",
        "Warnings in this run",
        Object.values(run?.workers ?? {}).flatMap((profile) => profile.warnings),
      ),
    );
  }

  // What is drawn stays, with its zoom, until its own data changes.
  function draw(key, content) {
    if (key !== drawn) ec.fill(pane, content());
    drawn = key;
  }
  const say = (message) => draw(message, () => h("p.empty", message));

  async function render() {
    const mine = ++turn;
    const state = ec.state.get();
    const name = Object.hasOwn(VIEWS, state.view) ? state.view : "overview";
    const view = VIEWS[name];
    ec.fill(
      tabs,
      Object.entries(VIEWS).map(([each, { title }]) =>
        h(
          "a",
          { href: ec.state.link({ view: each }), "aria-current": each === name && "page" },
          title,
        ),
      ),
    );
    // A link to a run that is still being read waits for it.
    const awaited = known.loading && state.run && !known.runs.includes(state.run);
    const run = choose("run", known.runs, state.run, view);
    if (run === undefined || awaited) {
      notify(null);
      return say(
        known.loading
          ? "Reading traces…"
          : "There is no readable trace here yet. The folder is rescanned every 10 seconds.",
      );
    }

    const key = `${known.version} ${run}`;
    if (summary.key !== key) summary = { key, answer: ec.get("summary", { run }) };
    const figures = await summary.answer;
    if (mine !== turn) return;
    notify(figures);
    const worker = choose("worker", Object.keys(figures.workers), state.worker, view);
    const { steps } = figures.workers[worker];
    const step = choose("step", Object.keys(steps), state.step, view);
    const hasKernels = Object.values(steps[step].phases_device_us).some(Boolean);
    const clock = choose("clock", hasKernels ? ["device", "host"] : ["host"], state.clock, view);

    const choices = { run, worker, step, clock };
    const parameters = Object.fromEntries(view.uses.map((choice) => [choice, choices[choice]]));
    const answer = view.route ? await ec.get(view.route, parameters) : figures;
    if (mine !== turn) return;
    draw(JSON.stringify([name, parameters, answer]), () =>
      view.draw(parameters.step ? answer[step] : answer),
    );
  }

  function refresh() {
    render().catch((error) => {
      summary = { key: null };
      say(error.message);
    });
  }

  async function poll() {
    try {
      const before = known;
      known = await ec.get("runs");
      status.textContent = known.waiting
        ? `Reading ${known.waiting} file${known.waiting > 1 ? "s" : ""}…`
        : "";
      if (known.version !== before.version || known.loading !== before.loading) refresh();
    } catch {
      status.textContent = "The server does not answer.";
    }
    setTimeout(poll, known.loading ? BUSY_POLL : IDLE_POLL);
  }

  ec.state.watch(refresh);
  poll();
})();
