// Shows the view that the address's fragment names: #instrument, or #instrument/run.
import { colposcopyView } from "./colposcopy.js";
import { api, h, showError } from "./dom.js";
import { laborView } from "./labor.js";
import { ultrasoundView } from "./ultrasound.js";
import { jobView, uploadView } from "./uploads.js";

let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [instrument, id] = location.hash.slice(1).split("/");
  for (const link of document.querySelectorAll("nav a")) link.classList.toggle("on", link.hash === `#${instrument}`);
  let view;
  try {
    const run = id && (await api(`runs/${encodeURIComponent(id)}`));
    if (instrument === "labor") view = await laborView();
    else if (!run) view = await uploadView(instrument === "colposcopy" ? instrument : "ultrasound");
    else if (run.state !== "done") view = jobView(run, signal);
    else view = await (run.instrument === "ultrasound" ? ultrasoundView : colposcopyView)(run, signal);
  } catch (error) {
    view = h("section.page", {}, h("p.note", {}, error.message), h("a", { href: `#${instrument}` }, "Go back"));
  }
  if (!signal.aborted) document.querySelector("main").replaceChildren(view);
}

addEventListener("hashchange", show);
addEventListener("unhandledrejection", (event) => showError(event.reason.message));
// A file dropped beside the drop zone would otherwise replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());

if (location.hash) show();
else {
  const opened = (await api("runs")).runs.find((run) => !run.uploaded);
  location.replace(opened ? `#${opened.instrument}/${opened.id}` : "#ultrasound");
}
