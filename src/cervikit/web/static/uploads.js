// The first view of ultrasound and of colposcopy: uploading files, and the list of earlier work.
import { api } from "./api.js";
import { button, fill, h } from "./dom.js";
import { dropZone } from "./drop-zone.js";
import { OptionsForm, startJob } from "./jobs.js";
import { fragmentOf, reload } from "./page.js";

const BYTES_PER_MB = 1e6;
const CONFIRM_DELETION =
  "Delete these uploaded copies, with their results and reviews? Your own files are not touched.";
const TEXTS = {
  ultrasound: {
    title: "Measure and review cervical length",
    takes: "Images, DICOM files and cines, or a folder of them",
  },
  colposcopy: {
    title: "Align a sequence and see its whitening",
    takes: "One exam's photos, their folder, or a video",
  },
};

export async function uploadView(instrument) {
  const { workspace, runs, most_upload_bytes: maxBytes } = await api("runs");
  const form = new OptionsForm(instrument);
  const status = h("div.status");

  async function onFiles(files) {
    checkSizes(files, maxBytes);
    await uploadAndStart(instrument, files, form, status);
  }

  return h(
    "section.page",
    {},
    h("h1", {}, TEXTS[instrument].title),
    form.element,
    dropZone(TEXTS[instrument].takes, status, onFiles),
    h(
      "p.soft",
      {},
      "Copies of your files, their results and your reviews stay in ",
      h("code", {}, workspace),
      " until you delete them here, or delete that folder.",
    ),
    earlierWork(runs.filter((run) => run.instrument === instrument)),
  );
}

/** The files of an upload that the server did not keep, as a list that folds away. Null if it kept them all. */
export function passedOver(run) {
  const names = run.passed_over;
  if (names.length === 0) {
    return null;
  }
  const summary = h("summary", {}, `Passed over, as no image or video: ${names.length}`);
  const items = names.map((name) => h("li", {}, name));
  return h("details.soft.passed-over", {}, summary, h("ul", {}, items));
}

function checkSizes(files, maxBytes) {
  const tooLarge = files.find(({ file }) => file.size > maxBytes);
  if (tooLarge) {
    throw new Error(`${tooLarge.name} is over ${maxBytes / BYTES_PER_MB} MB. Use the command line for it.`);
  }
}

/** Copy the files to a new run and start its job. If that fails or is cancelled, nothing is left on the server. */
async function uploadAndStart(instrument, files, form, status) {
  const run = await api("runs", { json: { instrument } });
  const copying = new AbortController();
  const bar = h("progress", { max: files.length, value: 0 });
  const cancel = button("Cancel", () => copying.abort());
  fill(status, "Copying", bar, cancel);
  try {
    for (const { name, file } of files) {
      await api(`runs/${run.id}/files`, { method: "PUT", file, query: { name }, signal: copying.signal });
      bar.value += 1;
    }
    await startJob(run, form.read());
  } catch (error) {
    fill(status);
    await api(`runs/${run.id}`, { method: "DELETE" });
    if (!copying.signal.aborted) {
      throw error;
    }
  }
}

function earlierWork(runs) {
  if (runs.length === 0) {
    return null;
  }
  const newestFirst = runs.map(runItem).reverse();
  return [h("h2", {}, "Earlier work"), h("ul.runs", {}, newestFirst)];
}

function runItem(run) {
  return h(
    "li",
    {},
    h("a", { href: fragmentOf(run) }, run.title),
    h("span.soft", {}, run.uploaded ? run.state : "your results folder"),
    run.uploaded && button("Delete", () => deleteRun(run)),
  );
}

async function deleteRun(run) {
  if (confirm(CONFIRM_DELETION)) {
    await api(`runs/${run.id}`, { method: "DELETE" });
    reload();
  }
}
