// Talks to the page's server, says when it is gone, and redraws with fresh data when it is back.
//
//   await ec.ask("summary", {run})     a JSON route's answer, remembered until the data changes
//   await ec.get("summary", {run})     the same, never remembered
//   ec.follow("runs", (answer) => ms)  polls a route whose answer changes whenever any data does.
//                                      The pause between polls may be left out
//
// A refusal throws the server's message. Parameters that are null, undefined or false are not sent.
"use strict";

(() => {
  const PAUSE_MS = 2000;
  const MOST_REMEMBERED = 200;
  const answers = new Map();
  class Offline extends Error {}
  const notice = ec.h(
    "div.notice.bad.offline",
    { role: "alert" },
    "The server does not answer, so this page may be out of date. It will update when the server is back.",
  );

  function address(route, parameters = {}) {
    const given = Object.entries(parameters).filter(([, value]) => (value ?? false) !== false);
    return given.length ? `${route}?${new URLSearchParams(given)}` : route;
  }

  async function request(url) {
    const response = await fetch(url).catch(() => null);
    const text = await response?.text().catch(() => undefined);
    // A tunnel or a proxy answers with one of these for a server that has gone.
    if (text === undefined || [502, 503, 504].includes(response.status)) {
      if (!notice.isConnected) document.querySelector("header.bar").after(notice);
      ec.tooltip.hide();
      throw new Offline("This will be shown when the server is back.");
    }
    const isJson = response.headers.get("Content-Type")?.includes("json");
    const answer = isJson ? JSON.parse(text) : {};
    if (!response.ok) throw new Error(answer.error ?? `${response.status} ${response.statusText}`);
    return { answer, version: `${response.headers.get("Everycall-Instance")} ${text}` };
  }

  function remembered(url) {
    const reply = answers.get(url) ?? request(url);
    answers.delete(url);
    answers.set(url, reply);
    if (answers.size > MOST_REMEMBERED) answers.delete(answers.keys().next().value);
    reply.catch(() => answers.get(url) === reply && answers.delete(url));
    return reply;
  }

  ec.get = async (route, parameters) => (await request(address(route, parameters))).answer;
  ec.ask = async (route, parameters) => (await remembered(address(route, parameters))).answer;

  ec.follow = async (route, pause = () => PAUSE_MS) => {
    let known = await remembered(route).catch(() => null);
    for (;;) {
      await new Promise((wake) => setTimeout(wake, known ? pause(known.answer) : PAUSE_MS));
      if (document.hidden) continue;
      const reply = await request(route).catch((error) => ({ error }));
      if (reply.error instanceof Offline) continue;
      if (!notice.isConnected && reply.version === known?.version) continue;
      notice.remove();
      answers.clear();
      known = reply.error ? null : reply;
      if (known) answers.set(route, Promise.resolve(known));
      dispatchEvent(new Event("ec:data"));
    }
  };
})();
