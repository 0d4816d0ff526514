// The page's entry point. It shows the view that the address's fragment names: #instrument, or #instrument/run.
import { api } from "./api.js";
import { blindView } from "./blind.js";
import { colposcopyView } from "./colposcopy.js";
import { h, note } from "./dom.js";
import { jobView } from "./jobs.js";
import { laborView } from "./labor.js";
import { fragmentOf, IS_BLIND, showError } from "./page.js";
import { ultrasoundView } from "./ultrasound.js";
import { uploadView } from "./uploads.js";

const SERVER_FAULT = 500;

// Aborted when the user leaves the view, which ends its key handlers and its polling.
let currentView = new AbortController();

async function buildView(instrument, runId, signal) {
  if (IS_BLIND && !runId) {
    return blindView();
  }
  if (instrument === "labor") {
    return laborView();
  }
  if (!runId) {
    return uploadView(instrument === "colposcopy" ? "colposcopy" : "ultrasound");
  }
  const run = await api(`runs/${encodeURIComponent(runId)}`);
  if (run.state !== "done") {
    return jobView(run, signal);
  }
  return run.instrument === "ultrasound" ? ultrasoundView(run, signal) : colposcopyView(run, signal);
}

function errorView(error, instrument) {
  return h("section.page", {}, note(error.message), h("a", { href: `#${instrument}` }, "Go back"));
}

async function showView() {
  currentView.abort();
  currentView = new AbortController();
  const { signal } = currentView;
  const [instrument, runId] = location.hash.slice(1).split("/");
  for (const link of document.querySelectorAll("header nav a")) {
    const isCurrent = link.hash === `#${instrument}`;
    link.classList.toggle("on", isCurrent);
    link.ariaCurrent = isCurrent ? "page" : null;
  }
  const view = await buildView(instrument, runId, signal).catch((error) => errorView(error, instrument));
  if (!signal.aborted) {
    document.querySelector("main").replaceChildren(view);
  }
}

/** Go to the first results folder that `cervikit serve` was given, or else to the ultrasound upload. */
async function goToFirstView() {
  const { runs } = await api("runs");
  const opened = runs.find((run) => !run.uploaded);
  const isChoice = IS_BLIND && runs.length > 1; // a blind reader has no tabs to find the others by
  location.replace(opened && !isChoice ? fragmentOf(opened) : "#ultrasound");
}

/** A plain error is a message for the user. Any other kind, or a server's fault, also goes to the browser's console. */
function tellUser(event, error) {
  showError(error.message);
  if (error.name === "Error" && error.status !== SERVER_FAULT) {
    event.preventDefault();
  }
}

addEventListener("hashchange", showView);
// So any handler tells the user of a problem simply by throwing.
addEventListener("unhandledrejection", (event) => tellUser(event, event.reason));
addEventListener("error", (event) => event.error && tellUser(event, event.error));
// A file dropped beside the drop zone would otherwise replace the page.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => event.preventDefault());

if (location.hash) {
  showView();
} else {
  goToFirstView();
}
