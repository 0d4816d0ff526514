// The job that measures or aligns an upload: its options, starting it, and the view of one that is not done.
import { api } from "./api.js";
import { button, fill, h, labelled, note } from "./dom.js";
import { decimalInput, numberIn } from "./numbers.js";
import { fragmentOf, reload } from "./page.js";

const POLL_MS = 150;

// Each instrument's route, and the labels of its options by their names in the API.
const JOBS = {
  ultrasound: {
    route: "measure",
    numbers: { mm_per_pixel: "Millimetres per pixel, for images without a scale" },
    checkboxes: {},
  },
  colposcopy: {
    route: "align",
    numbers: {
      baseline: "Frames before the acid",
      interval: "Seconds between photos, if they have no times",
      every: "For a video, the best frame in so many seconds (default 1; 0 for all)",
    },
    checkboxes: { fixed_light: "The camera's white balance is locked" },
  },
};

/** The fields for an instrument's options. */
export class OptionsForm {
  constructor(instrument, values = {}) {
    const { numbers, checkboxes } = JOBS[instrument];
    this.element = h(
      "div.fields",
      {},
      Object.entries(numbers).map(([name, label]) => numberField(name, label, values[name])),
      Object.entries(checkboxes).map(([name, label]) => checkboxField(name, label, values[name])),
    );
  }

  /** The options as they now stand, for `startJob`. */
  read() {
    const options = {};
    for (const input of this.element.querySelectorAll("input")) {
      options[input.name] = input.type === "checkbox" ? input.checked : numberIn(input);
    }
    return options;
  }
}

function numberField(name, label, value) {
  return labelled(label, decimalInput({ name, value }));
}

function checkboxField(name, label, checked) {
  return h("label", {}, h("input", { name, type: "checkbox", checked }), ` ${label}`);
}

/** Start a run's job, and show its progress. */
export async function startJob(run, options) {
  await api(`runs/${run.id}/${JOBS[run.instrument].route}`, { json: options });
  if (location.hash === fragmentOf(run)) {
    reload();
  } else {
    location.hash = fragmentOf(run);
  }
}

/** The view of a run that is not done: its progress, or why it stopped. */
export function jobView(run, signal) {
  const content = isBusy(run) ? progressBar(run, signal) : offerToContinue(run);
  return h("section.page", {}, h("h1", {}, run.title), content);
}

function isBusy(run) {
  return run.state === "running" || run.state === "cancelling";
}

function offerToContinue(run) {
  const form = new OptionsForm(run.instrument, run.options);
  return [
    note(run.error ? `This stopped: ${run.error}.` : "This is not finished. What was done is kept."),
    form.element,
    h("button.main", { onclick: () => startJob(run, form.read()) }, "Continue"),
  ];
}

function progressBar(run, signal) {
  const bar = h("progress");
  const caption = h("span.soft");
  const cancel = button("Cancel", () => api(`runs/${run.id}/cancel`, { method: "POST" }));
  watchJob(run, signal, (job) => {
    if (job.total) {
      bar.max = job.total;
      bar.value = job.done;
    }
    fill(caption, progressText(job));
  });
  return h("div.status", {}, bar, caption, cancel);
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
