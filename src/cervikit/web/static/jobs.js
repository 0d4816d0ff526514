// The job that measures or aligns an upload: starting it, and the view of one that is not done.
import { api } from "./api.js";
import { addFiles } from "./copying.js";
import { button, fill, h, note } from "./dom.js";
import { dropZone } from "./drop-zone.js";
import { OptionsForm } from "./job-options.js";
import { fragmentOf, reload } from "./page.js";
import { fileNotices, filesButton, missingFiles, uploadedAt } from "./run-files.js";

const POLL_MS = 150;
const ROUTES = { ultrasound: "measure", colposcopy: "align" };
const VERBS = { ultrasound: "Measure", colposcopy: "Align" };
// The options of an alignment that count from its first frame, and so may be wrong once photos have come or gone.
const COUNTED_OPTIONS = ["baseline", "acid_time", "reference"];
const CHECK_COUNTS =
  "The files have changed. Check the settings that count from the first frame. " +
  "A chosen reference frame has followed its photo, and is empty if that was removed.";
const MIND_GAPS =
  "Photos without times of their own are timed by their place, so one that is missing shifts all that follow it.";

/** The word for what a run's job does. */
export function verbOf(run) {
  return VERBS[run.instrument];
}

/** Start a run's job, and show its progress. An option that is not given stays as it was. */
export async function startJob(run, options) {
  await requestJob(run, options);
  show(run);
}

function requestJob(run, options) {
  return api(`runs/${run.id}/${ROUTES[run.instrument]}`, { json: { ...run.options, ...options } });
}

/** Work on a finished run again after a change of its files, unless the user has something to decide first. */
export async function followChange(before) {
  try {
    const now = await api(`runs/${before.id}`);
    const wasOutdated = before.state === "done" && now.state === "new";
    if (wasOutdated && now.files > 0 && !isIncomplete(now) && !hasDoubtfulCounts(before)) {
      await requestJob(now, {});
    }
  } finally {
    show(before);
  }
}

function hasDoubtfulCounts(run) {
  return run.has_results && COUNTED_OPTIONS.some((name) => run.options[name] != null);
}

function show(run) {
  if (location.hash === fragmentOf(run)) {
    reload();
  } else {
    location.hash = fragmentOf(run);
  }
}

/** The view of a run that is not done: its progress, or why it stopped and how to go on. */
export function jobView(run, signal) {
  const heading = h("div", {}, h("h1", {}, run.title), h("p.soft", {}, uploadedAt(run)));
  if (isBusy(run)) {
    return h("section.page", {}, heading, progressBar(run, signal), fileNotices(run));
  }
  return h("section.page", {}, heading, isIncomplete(run) ? offerToComplete(run) : offerToContinue(run));
}

function isBusy(run) {
  return run.state === "running" || run.state === "cancelling";
}

function isIncomplete(run) {
  return run.missing.length > 0 && !run.goes_without_missing;
}

function offerToComplete(run) {
  const form = new OptionsForm(run.instrument, run.options);
  const total = run.files + run.passed_over.length + run.missing.length;

  async function onFiles(files) {
    const options = form.read();
    try {
      await addFiles(run, files);
      const now = await api(`runs/${run.id}`);
      if (!isIncomplete(now) && !hasDoubtfulCounts(run)) {
        await requestJob(now, options);
      }
    } finally {
      show(run);
    }
  }

  async function goWithout() {
    const options = form.read();
    await api(`runs/${run.id}/go-without-missing`, { method: "POST" });
    await startJob(run, options);
  }

  const partButton = button(`${verbOf(run)} only the ${run.files} that arrived`, goWithout);
  return [
    note(`The upload was interrupted: ${run.missing.length} of ${total} files are missing.`),
    missingFiles(run),
    form.element,
    dropZone("Choose the same files or folder again. Those that arrived are skipped.", onFiles),
    h("div.row", {}, run.files > 0 && partButton, filesButton(run, followChange)),
    h("p.soft", {}, "Results of a part list the missing files. ", run.instrument === "colposcopy" && MIND_GAPS),
  ];
}

function offerToContinue(run) {
  const form = new OptionsForm(run.instrument, run.options);
  const onward = h("button.main", { onclick: () => startJob(run, form.read()) }, "Continue");
  return [
    note(whyUnfinished(run)),
    fileNotices(run),
    form.element,
    h("div.row", {}, run.files > 0 && onward, filesButton(run, followChange)),
  ];
}

function whyUnfinished(run) {
  if (run.error) {
    return `This stopped: ${run.error}.`;
  }
  if (run.files === 0) {
    return "This upload has no image or video. Add some under Files.";
  }
  if (run.state !== "new") {
    return "This is not finished. What was done is kept.";
  }
  if (!run.has_results) {
    return "The files are here, and have not been worked on yet.";
  }
  return run.instrument === "colposcopy" ? CHECK_COUNTS : "The files have changed, so the results are out of date.";
}

function progressBar(run, signal) {
  const bar = h("progress", { "aria-label": "Progress" });
  const caption = h("span.soft");
  const cancel = button("Cancel", () => api(`runs/${run.id}/cancel`, { method: "POST" }));
  const status = h("div.status", {}, bar, caption, cancel);
  function onProgress(job) {
    if (job.total) {
      bar.max = job.total;
      bar.value = job.done;
    }
    fill(caption, progressText(job));
  }
  watchJob(run, signal, onProgress).catch((error) => fill(status, h("p.note", { role: "alert" }, error.message)));
  return status;
}

function progressText({ state, done, total }) {
  if (state === "cancelling") {
    return "Stopping";
  }
  return total ? `${done} of ${total}` : `${done} done`;
}

/** Report a job's progress until it ends, and then show what came of it. */
async function watchJob(run, signal, onProgress) {
  while (!signal.aborted) {
    const job = await api(`runs/${run.id}`);
    if (!isBusy(job)) {
      break;
    }
    onProgress(job);
    await new Promise((wake) => setTimeout(wake, POLL_MS));
  }
  if (!signal.aborted) {
    reload();
  }
}
