// The work list, and the review of one image.
import { address, api, download, fill, fixed, h, onKeys, showError } from "./dom.js";
import { Editor } from "./editor.js";
import { passedOver } from "./uploads.js";
import { pointsText } from "./stage.js";

const PAGE = 200;
const CHANGED_ELSEWHERE = 409;
const MEASURES = [
  ["length", "Traced"],
  ["straight", "Straight"],
  ["funnel_length", "Funnel length"],
  ["anterior_thickness", "Anterior lip"],
  ["posterior_thickness", "Posterior lip"],
  ["uncertainty", "Uncertainty, ±"],
];

function distance(values, name) {
  if (values[`${name}_mm`] != null) return `${fixed(values[`${name}_mm`])} mm`;
  return values[`${name}_px`] == null ? "–" : `${fixed(values[`${name}_px`], 0)} px`;
}

const badge = (text) => text && h(`span.badge.${text.replaceAll(" ", "-")}`, {}, text);

export async function ultrasoundView(run, signal) {
  const base = `runs/${run.id}`;
  const [list, progress, panel, cine] = [h("ol.work"), h("p.soft"), h("aside.panel"), h("div.cine")];
  const editor = new Editor((json) => saveInTurn({ json }));
  let entries = [];
  let total = 0;
  let waiting = 0;
  let position = 0;
  let image = null;
  let trouble = []; // what went wrong with the last save, shown until another succeeds
  const revisions = new Map(); // by image: the one that this page last saw

  // Requests wait for each other. Each gives whether it succeeded.
  let queue = Promise.resolve();
  const inTurn = (action) => {
    queue = queue.then(action).then(
      () => true,
      (error) => {
        showError(error.message);
        return false;
      },
    );
    return queue;
  };

  async function loadMore() {
    const page = await api(`${base}/images`, { query: { offset: entries.length, limit: PAGE } });
    entries = [...entries, ...page.images];
    total = page.total;
  }

  function takeIn(answer) {
    revisions.set(answer.key, answer.revision);
    waiting = answer.reviews.open ?? 0;
    entries = entries.map((entry) => (entry.file === answer.entry.file ? answer.entry : entry));
    return answer;
  }

  const read = async (key) => takeIn(await api(`${base}/images/${key}`));

  async function go(wanted) {
    if (wanted >= entries.length && entries.length < total) await loadMore();
    const next = Math.min(Math.max(wanted, 0), entries.length - 1);
    const listed = await read(entries[next].key);
    // Another tab may have chosen another frame since the list was read.
    image = listed.entry.key === listed.key ? listed : await read(listed.entry.key);
    position = next;
    editor.choose(image.finding && !image.finding.trace ? "hand" : "trace");
    draw();
  }

  async function save(key, { method, json }) {
    const revision = revisions.get(key);
    const request = json ? { json: { ...json, revision } } : { method, query: { revision } };
    let answer = null;
    try {
      answer = takeIn(await api(`${base}/images/${key}/review`, request));
      trouble = answer.problems.map((problem) => `The review is saved, but ${problem}.`);
    } catch (error) {
      trouble = [`Not saved: ${error.message}`];
      if (error.status === CHANGED_ELSEWHERE) answer = await read(key);
      throw error;
    } finally {
      if (answer?.key === image.key) image = answer;
      draw();
    }
  }

  // A change is for the image that was on the screen when it was made, whatever is there when its turn comes.
  function saveInTurn(request) {
    const { key } = image;
    return inTurn(() => save(key, request));
  }

  function mayLeave() {
    if (editor.unfinished) showError(editor.unfinished);
    return !editor.unfinished;
  }

  function decide(verdict) {
    const trace = verdict === "accepted" && !editor.stage.dragging ? editor.drawnTrace : null;
    if (!image.finding || (!trace && !mayLeave())) return;
    const { key } = image;
    const json = { verdict, trace, whole_cine: verdict === "rejected" && image.frames.length > 1 };
    inTurn(async () => {
      if (key !== image.key) return; // a second press must not judge an image that nobody has seen
      await save(key, { json });
      await go(position + 1);
    });
  }

  async function rejectFrame() {
    if (mayLeave() && (await saveInTurn({ json: { verdict: "rejected" } }))) inTurn(() => go(position));
  }

  const step = (by) => mayLeave() && inTurn(() => go(position + by));

  let wantedFrame = 0;
  const showFrame = (index) => {
    if (!mayLeave()) return;
    wantedFrame = index;
    inTurn(async () => {
      const frame = image.frames[index];
      if (!frame || index !== wantedFrame) return;
      image = await read(frame.key);
      draw();
    });
  };
  const frameIndex = () => image.frames.findIndex((frame) => frame.key === image.key);
  const slider = h("input", { type: "range", min: 0, "aria-label": "Frame", oninput: () => showFrame(Number(slider.value)) });
  const [plot, caption] = [h("svg", { viewBox: "0 0 1000 60", preserveAspectRatio: "none" }), h("span.soft")];
  fill(cine, plot, slider, caption);

  function drawCine() {
    const { frames } = image;
    cine.hidden = frames.length < 2;
    if (cine.hidden) return;
    const unit = frames.some((frame) => frame.final_caliper_mm != null) ? "mm" : "px";
    const lengths = frames.map((frame) => (unit === "mm" ? frame.final_caliper_mm : frame.final_length_px));
    const chosen = image.entry.length_px != null && frames.find((frame) => frame.key === image.entry.key);
    const known = lengths.filter((length) => length != null);
    const [low, high] = [Math.min(...known), Math.max(...known)];
    const x = (index) => (1000 * index) / (frames.length - 1);
    const points = lengths.flatMap((length, index) => (length == null ? [] : [[x(index), 54 - (48 * (length - low)) / (high - low || 1)]]));
    const [index, { time_s: time }] = [frameIndex(), frames[frameIndex()]];
    fill(plot, h("polyline", { points: pointsText(points) }), h("line", { x1: x(index), x2: x(index), y1: 0, y2: 60 }));
    slider.max = frames.length - 1;
    if (!slider.matches(":active")) slider.value = index;
    fill(caption, `Frame ${frames[index].frame}`, time != null && ` at ${fixed(time, 2)} s`, known.length > 0 && `; the length runs from ${fixed(low)} to ${fixed(high)} ${unit}`, chosen && `. The cine's length is frame ${chosen.frame}'s.`);
  }

  function drawPanel() {
    const { automatic, finding } = image;
    const values = finding?.values ?? {};
    const isCine = image.frames.length > 1;
    const row = (name, text) => h("tr", {}, h("th", {}, name), h("td", {}, text));
    fill(
      panel,
      h("h2", {}, automatic.file),
      h("div.row", {}, h("b", { id: "length" }, finding?.length_text ?? "–"), badge(values.short && "short"), badge(finding?.review)),
      values.caliper_mm > 0 && h("p.soft", {}, `By calipers, ${values.caliper_mm === values.straight_mm ? "straight" : "in two segments"}`),
      trouble.map((text) => h("p.note.alert", { role: "alert" }, text)),
      finding?.by_hand && !finding.mask_fits && h("p.note", {}, "The mask does not fit your trace, so only the lengths are given. Paint it to fit."),
      values.open_canal && h("p.note", {}, "The canal is open throughout."),
      !finding?.trace && h("p.note", {}, finding?.corrected ? `This mask can't be measured: ${finding.reason}.` : `${automatic.status === "failed" ? "Failed" : "Refused"}: ${automatic.reason}.`),
      finding?.trace && !finding.scale_source && h("p.note", {}, "There is no scale, so lengths are in pixels. Set one with Scale."),
      h(
        "table",
        {},
        MEASURES.filter(([name]) => distance(values, name) !== "–").map(([name, text]) => row(text, distance(values, name))),
        finding?.scale_source && row("Scale from", finding.scale_source),
        finding?.corrected && row("Automatic length", automatic.length_text),
      ),
      finding && [
        h("div.row", {}, h("button.main", { onclick: () => decide("accepted") }, "Accept", h("kbd", {}, "A")), h("button", { onclick: () => decide("rejected") }, isCine ? "Reject cine" : "Reject", h("kbd", {}, "R"))),
        isCine && h("button", { onclick: rejectFrame }, "Leave out this frame"),
        finding.by_hand && h("button", { onclick: () => saveInTurn({ json: { trace_from_mask: true } }) }, "Use the mask's trace"),
        finding.own_review && h("button", { onclick: () => saveInTurn({ method: "DELETE" }) }, "Back to automatic"),
        finding.trace && h("button", { onclick: () => download(`${base}/images/${image.key}/standard.zip`, "cervix.zip") }, "DICOM, FHIR and Slicer files"),
        automatic.study_key && h("p.soft", {}, "The DICOM files carry the patient's identity."),
      ],
      h("p.soft.keys", {}, "Each change is saved at once. ↑ ↓ image, ← → frame, O overlay, + − zoom."),
    );
  }

  function draw() {
    const entry = (item, index) =>
      h(
        `li.${index === position ? "on" : ""}`,
        { onclick: () => mayLeave() && inTurn(() => go(index)) },
        h("span.name", {}, item.file),
        h("span.soft", {}, item.length_text, item.frames > 1 && `, ${item.frames} frames`),
        badge(item.review ?? item.concern),
      );
    fill(list, entries.map(entry), entries.length < total && h("li", { onclick: () => inTurn(loadMore).then(draw) }, "Show more"));
    list.children[position].scrollIntoView({ block: "nearest" });
    fill(progress, `${total - waiting} of ${total} reviewed; doubtful first`);
    const path = `${base}/images/${image.key}`;
    editor.show(image.finding, address(`${path}/picture.png`), address(`${path}/mask.png`, { revision: image.revision }));
    drawPanel();
    drawCine();
  }

  const overlay = h("input", { type: "checkbox", checked: true, onchange: () => editor.stage.element.classList.toggle("bare", !overlay.checked) });
  onKeys(signal, {
    a: (event) => event.repeat || decide("accepted"),
    r: (event) => event.repeat || decide("rejected"),
    o: () => overlay.click(),
    arrowdown: () => step(1),
    arrowup: () => step(-1),
    arrowleft: () => showFrame(frameIndex() - 1),
    arrowright: () => showFrame(frameIndex() + 1),
    escape: () => editor.choose("trace"),
    ...editor.stage.keys(),
  });
  addEventListener("keydown", (event) => event.key === "Enter" && editor.tool === "hand" && editor.clicks.length && editor.finish(), { signal });

  await loadMore();
  if (!total) throw new Error("There are no results in this folder yet.");
  await go(Math.max(entries.findIndex((entry) => !entry.review), 0));
  return h(
    "section.desk",
    {},
    h(
      "aside.side",
      {},
      progress,
      list,
      passedOver(run),
      h("button", { onclick: () => download(`${base}/measurements.csv`, "measurements.csv") }, "Export the table"),
      h("button", { onclick: () => download(`${base}/dataset.zip`, "dataset.zip") }, "Export a training set"),
    ),
    h("div.middle", {}, h("div.bar", {}, editor.tools, h("label.row", {}, overlay, "Overlay"), editor.stage.buttons()), editor.hint, editor.stage.element, cine),
    panel,
  );
}
