// The frame: tabs, the searchable list of entries, and whichever view the URL names.
"use strict";

(() => {
  const { h, fill, state, data } = ec;
  const { entries, byName, views, count, chip } = report;
  const FILTERS = ["namespace", "reason"];

  for (const entry of entries) {
    entry.lower = entry.name.toLowerCase();
    entry.text = [entry.name, ...(entry.aliases ?? [])].join(" ").toLowerCase();
  }

  // Every word must be in a name or an alias. Whole names come first, then the shortest.
  function matches({ q = "", library, namespace, reason }) {
    const words = q.toLowerCase().split(/\s+/).filter(Boolean);
    const found = entries.filter(
      (entry) =>
        (!library || entry.library === library) &&
        (!namespace || entry.namespace === namespace) &&
        (!reason || (entry.reason ?? entry.status) === reason) &&
        words.every((word) => entry.text.includes(word)),
    );
    if (!words.length) return found;
    const last = words.at(-1);
    const rank = ({ lower }) =>
      lower === last || lower.endsWith(`.${last}`) ? 0 : lower.includes(last) ? 1 : 2;
    return found.sort((a, b) => rank(a) - rank(b) || a.name.length - b.name.length);
  }

  const search = h("input.grow", {
    type: "search",
    placeholder: `Search ${count(entries.length)} APIs ( / )`,
    "aria-label": "Search",
    oninput: () => state.set({ q: search.value }, { replace: true }),
    onkeydown: ({ key }) => key === "Enter" && list.querySelector("a")?.click(),
  });
  const picker = h(
    "select",
    {
      "aria-label": "Library",
      onchange: () => state.set({ library: picker.value, api: null, namespace: null }),
    },
    h("option", { value: "" }, "All libraries"),
    data.libraries.map(({ name }) => h("option", name)),
  );
  const [tabs, filters, list] = [h("nav.tabs"), h("div.bar.muted"), h("div.scroll")];
  const pane = h("div.scroll.view");
  const onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    const stops = [search, ...list.querySelectorAll("a")];
    stops[stops.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  };
  document.body.append(
    ec.header("report", picker, tabs),
    h("main", h("div.side", { onkeydown }, h("div.bar", search), filters, list), h("div.pane", pane)),
  );

  function row({ name, status, finding }) {
    const cut = name.lastIndexOf(".") + 1;
    return h(
      "a",
      { href: state.link({ api: name }), title: name, "data-api": name },
      h("span.clip.mono.grow", name.slice(cut), " ", h("span.muted", name.slice(0, cut - 1))),
      (finding || status !== "verified") && chip(finding ?? status),
    );
  }

  function showList(now) {
    const found = matches(now);
    const remove = (key) =>
      now[key] && h("button.chip.accent", { onclick: () => state.set({ [key]: null }) }, now[key], " ×");
    fill(filters, h("span", { role: "status" }, `${count(found.length)} found`), FILTERS.map(remove));
    fill(list, report.paged(found, (rows) => h("nav.list", rows.map(row))));
    list.scrollTop = 0;
  }

  async function content({ api, library }, view) {
    if (!api) {
      const chosen = data.libraries.filter(({ name }) => !library || name === library);
      return [data.problems.map((text) => h("p.notice.warn", text)), views[view](chosen, library)];
    }
    if (!byName.has(api)) return h("p.empty", `This report has no API named ${api}.`);
    const entry = byName.get(api);
    return report.entryPage(entry, await report.details(entry));
  }

  const shown = {};
  function changed(part, ...values) {
    const before = shown[part];
    return (shown[part] = JSON.stringify(values)) !== before;
  }

  state.watch(async (now) => {
    const view = Object.hasOwn(views, now.view) ? now.view : "coverage";
    search.value = now.q ?? "";
    picker.value = now.library ?? "";
    document.title = `${now.api ?? view} · everycall report`;
    const tab = (name) =>
      h(
        "a",
        { href: state.link({ view: name, api: null }), "aria-current": !now.api && name === view },
        name[0].toUpperCase() + name.slice(1),
      );
    fill(tabs, Object.keys(views).map(tab));
    if (changed("list", now.q, now.library, now.namespace, now.reason, view)) showList(now);
    for (const link of list.querySelectorAll("a")) {
      link.ariaCurrent = link.dataset.api === now.api ? "page" : null;
    }
    if (!changed("pane", now.api, now.library, view)) return;
    const wanted = shown.pane;
    const drawn = await content(now, view).catch((error) => h("p.notice.bad", error.message));
    if (shown.pane === wanted) fill(pane, drawn).scrollTop = 0;
  });
})();
