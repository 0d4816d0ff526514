// The first view of ultrasound and of colposcopy: uploading files, and the list of earlier work.
import { api } from "./api.js";
import { announced, checkedAndSorted, copyFiles } from "./copying.js";
import { fill, h, labelled, note } from "./dom.js";
import { dropZone } from "./drop-zone.js";
import { OptionsForm } from "./job-options.js";
import { startJob } from "./jobs.js";
import { fragmentOf, reload } from "./page.js";
import { nameInput, uploadedAt } from "./run-files.js";

const REFUSED = 422;
const STATES = {
  new: "not finished",
  running: "being worked on",
  cancelling: "stopping",
  cancelled: "not finished",
  failed: "failed",
  done: "done",
};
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
  const name = nameInput();
  const refusal = h("div", { role: "status" });

  async function onFiles(chosen) {
    fill(refusal);
    try {
      const about = { instrument, name: name.value, options: form.read() };
      await uploadAndStart(about, checkedAndSorted(chosen, maxBytes));
    } catch (error) {
      fill(refusal, note(`Nothing was uploaded: ${error.message}`));
      throw error;
    }
  }

  return h(
    "section.page",
    {},
    h("h1", {}, TEXTS[instrument].title),
    labelled("A name for this upload, if you like", name),
    form.element,
    dropZone(TEXTS[instrument].takes, onFiles),
    refusal,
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

/** Copy the files to a new run and start its job. If that is refused or cancelled, nothing is left on the server. */
async function uploadAndStart(about, files) {
  const run = await api("runs", { json: { ...about, expected: files.map(announced) } });
  // From here on, a reload shows this upload and what it lacks.
  history.pushState(null, "", fragmentOf(run));
  try {
    if (await copyFiles(run, files)) {
      await startJob(run, about.options);
    } else {
      await discard(run);
    }
  } catch (error) {
    if (error.status === REFUSED) {
      await discard(run);
    } else {
      reload();
    }
    throw error;
  }
}

function discard(run) {
  history.replaceState(null, "", `#${run.instrument}`);
  return api(`runs/${run.id}`, { method: "DELETE" });
}

function earlierWork(runs) {
  if (runs.length === 0) {
    return null;
  }
  const newestFirst = runs.map(runItem).reverse();
  return [h("h2", {}, "Earlier work"), h("ul.runs", {}, newestFirst)];
}

function runItem(run) {
  const link = h("a", { href: fragmentOf(run) }, run.title);
  if (!run.uploaded) {
    return h("li", {}, h("div", {}, link), h("span.soft", {}, "your results folder"));
  }
  const files = run.files === 1 ? "1 file" : `${run.files} files`;
  return h(
    "li",
    {},
    h("div", {}, link, h("p.soft", {}, `${uploadedAt(run)}, ${files}`)),
    run.missing.length > 0 && h("span.alert", {}, `${run.missing.length} missing`),
    h("span.soft", {}, STATES[run.state]),
    h("button", { onclick: () => deleteRun(run), "aria-label": `Delete ${run.title}` }, "Delete"),
  );
}

async function deleteRun(run) {
  if (confirm(`Delete “${run.title}”, with its results and reviews? Your own files are not touched.`)) {
    await api(`runs/${run.id}`, { method: "DELETE" });
    reload();
  }
}
