// Dropping files in, the list of what is kept, and a job's progress.
import { api, fill, h, labelled, reload } from "./dom.js";

const INSTRUMENTS = {
  ultrasound: {
    title: "Measure and review cervical length",
    takes: "Images, DICOM files and cines, or a folder of them",
    job: "measure",
    options: [["mm_per_pixel", "Millimetres per pixel, for images without a scale"]],
  },
  colposcopy: {
    title: "Align a sequence and see its whitening",
    takes: "One exam's photos, their folder, or a video",
    job: "align",
    options: [
      ["baseline", "Frames before the acid"],
      ["interval", "Seconds between photos, if they have no times"],
      ["every", "For a video, one frame in so many seconds"],
    ],
  },
};

export function optionFields(instrument, values = {}) {
  const { options } = INSTRUMENTS[instrument];
  const inputs = options.map(([name]) => h("input", { name, type: "number", min: 0, step: "any", value: values[name] }));
  const read = () => Object.fromEntries(inputs.map((input) => [input.name, input.value === "" ? null : Number(input.value)]));
  return [h("div.fields", {}, inputs.map((input, index) => labelled(options[index][1], input))), read];
}

export async function startJob(run, options) {
  await api(`runs/${run.id}/${INSTRUMENTS[run.instrument].job}`, { json: options });
  const hash = `#${run.instrument}/${run.id}`;
  if (location.hash === hash) reload();
  else location.hash = hash;
}

export function passedOver({ passed_over: names }) {
  if (!names.length) return null;
  const summary = h("summary", {}, `Passed over, as no image or video: ${names.length}`);
  return h("details.soft.passed-over", {}, summary, h("ul", {}, names.map((name) => h("li", {}, name))));
}

async function filesOf(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((done, fail) => entry.file(done, fail))]];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((done, fail) => reader.readEntries(done, fail))).length; ) {
    for (const child of batch) found.push(...(await filesOf(child)));
  }
  return found;
}

export async function uploadView(instrument) {
  const { workspace, runs, most_upload_bytes: most } = await api("runs");
  const [fields, options] = optionFields(instrument);
  const status = h("div.status");

  async function upload(files) {
    const large = files.find(([, file]) => file.size > most);
    if (large) throw new Error(`${large[0]} is over ${most / 1e6} MB. Use the command line for it.`);
    const run = await api("runs", { json: { instrument } });
    const stop = new AbortController();
    const bar = h("progress", { max: files.length, value: 0 });
    fill(status, "Copying", bar, h("button", { onclick: () => stop.abort() }, "Cancel"));
    try {
      for (const [name, file] of files) {
        await api(`runs/${run.id}/files`, { method: "PUT", file, query: { name }, signal: stop.signal });
        bar.value += 1;
      }
      await startJob(run, options());
    } catch (error) {
      fill(status);
      await api(`runs/${run.id}`, { method: "DELETE" });
      if (!stop.signal.aborted) throw error;
    }
  }

  const chosen = ({ target }) => upload([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
  const chooser = (text, attributes) => h("label.button", {}, text, h("input.hidden", { type: "file", onchange: chosen, ...attributes }));
  const zone = h(
    "div.drop",
    {
      ondragover: () => zone.classList.add("on"),
      ondragleave: () => zone.classList.remove("on"),
      ondrop: async ({ dataTransfer }) => {
        zone.classList.remove("on");
        const items = [...dataTransfer.items].filter((item) => item.kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
        await upload((await Promise.all(items.map(([entry, file]) => (entry ? filesOf(entry) : [[file.name, file]])))).flat());
      },
    },
    h("b", {}, "Drop files here"),
    h("p.soft", {}, INSTRUMENTS[instrument].takes),
    h("div.row", {}, chooser("Choose files", { multiple: true, id: "files" }), chooser("Choose a folder", { webkitdirectory: true })),
    status,
  );

  async function remove(run) {
    if (!confirm("Delete these uploaded copies, with their results and reviews? Your own files are not touched.")) return;
    await api(`runs/${run.id}`, { method: "DELETE" });
    reload();
  }

  const kept = runs.filter((run) => run.instrument === instrument).reverse();
  const entry = (run) =>
    h(
      "li",
      {},
      h("a", { href: `#${instrument}/${run.id}` }, run.title),
      h("span.soft", {}, run.uploaded ? run.state : "your results folder"),
      run.uploaded && h("button", { onclick: () => remove(run) }, "Delete"),
    );
  return h(
    "section.page",
    {},
    h("h1", {}, INSTRUMENTS[instrument].title),
    fields,
    zone,
    h("p.soft", {}, "Copies of your files, their results and your reviews stay in ", h("code", {}, workspace), " until you delete them here, or delete that folder."),
    kept.length > 0 && [h("h2", {}, "Earlier work"), h("ul.runs", {}, kept.map(entry))],
  );
}

export function jobView(run, signal) {
  const page = h("section.page", {}, h("h1", {}, run.title));
  if (!["running", "cancelling"].includes(run.state)) {
    const [fields, options] = optionFields(run.instrument, run.options);
    const text = run.error ? `This stopped: ${run.error}.` : "This is not finished. What was done is kept.";
    page.append(h("p.note", {}, text), fields, h("button.main", { onclick: () => startJob(run, options()) }, "Continue"));
    return page;
  }
  const [bar, count] = [h("progress"), h("span.soft")];
  page.append(h("div.status", {}, bar, count, h("button", { onclick: () => api(`runs/${run.id}/cancel`, { method: "POST" }) }, "Cancel")));
  (async () => {
    while (!signal.aborted) {
      const { state, done, total } = await api(`runs/${run.id}`);
      if (!["running", "cancelling"].includes(state)) return signal.aborted || reload();
      if (total) Object.assign(bar, { max: total, value: done });
      fill(count, state === "cancelling" ? "Stopping" : total ? `${done} of ${total}` : `${done} done`);
      await new Promise((wake) => setTimeout(wake, 150));
    }
  })();
  return page;
}
