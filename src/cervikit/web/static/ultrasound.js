// The work list, and the review of one image.
import { address, api, download, fill, fixed, h, onKeys } from "./dom.js";
import { Editor } from "./editor.js";
import { pointsText } from "./stage.js";

const PAGE = 200;
const MEASURES = [
  ["straight", "Straight"],
  ["caliper", "Calipers"],
  ["funnel_length", "Funnel length"],
  ["anterior_thickness", "Anterior lip"],
  ["posterior_thickness", "Posterior lip"],
  ["uncertainty", "Uncertainty, ±"],
];

function distance(values, name = "length") {
  if (values[`${name}_mm`] != null) return `${fixed(values[`${name}_mm`])} mm`;
  return values[`${name}_px`] == null ? "–" : `${fixed(values[`${name}_px`], 0)} px`;
}

const badge = (text) => text && h(`span.badge.${text.replaceAll(" ", "-")}`, {}, text);

export async function ultrasoundView(run, signal) {
  const base = `runs/${run.id}`;
  const [list, progress, panel, cine] = [h("ol.work"), h("p.soft"), h("aside.panel"), h("div.cine")];
  const editor = new Editor((json) => inTurn(() => review({ json })));
  let [entries, total, waiting, position, image, version] = [[], 0, 0, 0, null, 0];

  // Requests wait for each other, so that a quick key press always lands on the image that the one before led to.
  let queue = Promise.resolve();
  const inTurn = (action) => {
    const result = queue.then(action);
    queue = result.catch(() => {});
    return result;
  };

  async function loadMore() {
    const page = await api(`${base}/images`, { query: { offset: entries.length, limit: PAGE } });
    [entries, total, waiting] = [[...entries, ...page.images], page.total, page.reviews.open ?? 0];
  }

  async function go(wanted) {
    if (wanted >= entries.length && entries.length < total) await loadMore();
    const next = Math.min(Math.max(wanted, 0), entries.length - 1);
    image = await api(`${base}/images/${entries[next].key}`);
    position = next;
    editor.choose(image.finding && !image.finding.trace ? "hand" : "trace");
    draw();
  }

  async function review(options) {
    try {
      image = await api(`${base}/images/${image.key}/review`, options);
      const { review: state, values } = image.finding;
      waiting += Number(!state) - Number(!entries[position].review);
      const lengths = state === "rejected" ? {} : values;
      Object.assign(entries[position], { key: image.key, review: state, length_mm: lengths.length_mm, length_px: lengths.length_px });
    } finally {
      draw();
    }
  }

  const decide = (verdict) => inTurn(() => review({ json: { verdict } }).then(() => go(position + 1)));
  const step = (by) => inTurn(() => go(position + by));

  let wantedFrame = 0;
  const showFrame = (index) => {
    wantedFrame = index;
    return inTurn(async () => {
      const frame = image.frames[index];
      if (!frame || index !== wantedFrame) return;
      image = await api(`${base}/images/${frame.key}`);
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
    const unit = frames.some((frame) => frame.length_mm != null) ? "mm" : "px";
    const lengths = frames.map((frame) => (frame.review ? frame[`reviewed_length_${unit}`] : frame[`length_${unit}`]));
    const known = lengths.filter((length) => length != null);
    const [low, high] = [Math.min(...known), Math.max(...known)];
    const x = (index) => (1000 * index) / (frames.length - 1);
    const points = lengths.flatMap((length, index) => (length == null ? [] : [[x(index), 54 - (48 * (length - low)) / (high - low || 1)]]));
    const [index, { time_s: time }] = [frameIndex(), frames[frameIndex()]];
    fill(plot, h("polyline", { points: pointsText(points) }), h("line", { x1: x(index), x2: x(index), y1: 0, y2: 60 }));
    slider.max = frames.length - 1;
    if (!slider.matches(":active")) slider.value = index;
    fill(caption, `Frame ${frames[index].frame}`, time != null && ` at ${fixed(time, 2)} s`, known.length > 0 && `; the length runs from ${fixed(low)} to ${fixed(high)} ${unit}`);
  }

  function drawPanel() {
    const { automatic, finding } = image;
    const values = finding?.values ?? {};
    const row = (name, text) => h("tr", {}, h("th", {}, name), h("td", {}, text));
    fill(
      panel,
      h("h2", {}, automatic.file),
      h("div.row", {}, h("b", { id: "length" }, distance(values)), badge(values.short && "short"), badge(finding?.review)),
      values.open_canal && h("p.note", {}, "The canal is open throughout."),
      !finding?.trace && h("p.note", {}, finding?.corrected ? `This mask can't be measured: ${finding.reason}.` : `${automatic.status === "failed" ? "Failed" : "Refused"}: ${automatic.reason}.`),
      finding?.trace && !finding.scale_source && h("p.note", {}, "There is no scale, so lengths are in pixels. Set one with Scale."),
      h(
        "table",
        {},
        MEASURES.filter(([name]) => distance(values, name) !== "–").map(([name, text]) => row(text, distance(values, name))),
        finding?.scale_source && row("Scale from", finding.scale_source),
        finding?.corrected && row("Automatic length", distance(automatic)),
      ),
      finding && [
        h("div.row", {}, h("button.main", { onclick: () => decide("accepted") }, "Accept", h("kbd", {}, "A")), h("button", { onclick: () => decide("rejected") }, "Reject", h("kbd", {}, "R"))),
        finding.review && h("button", { onclick: () => inTurn(() => review({ method: "DELETE" })) }, "Back to automatic"),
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
        { onclick: () => inTurn(() => go(index)) },
        h("span.name", {}, item.file),
        h("span.soft", {}, distance(item), item.frames > 1 && `, ${item.frames} frames`),
        badge(item.review ?? item.concern),
      );
    fill(list, entries.map(entry), entries.length < total && h("li", { onclick: () => inTurn(loadMore).then(draw) }, "Show more"));
    list.children[position].scrollIntoView({ block: "nearest" });
    fill(progress, `${total - waiting} of ${total} reviewed; doubtful first`);
    const path = `${base}/images/${image.key}`;
    editor.show(image.finding, address(`${path}/picture.png`), address(`${path}/mask.png`, { version: version++ }));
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
      h("button", { onclick: () => download(`${base}/measurements.csv`, "measurements.csv") }, "Export the table"),
      h("button", { onclick: () => download(`${base}/dataset.zip`, "dataset.zip") }, "Export a training set"),
    ),
    h("div.middle", {}, h("div.bar", {}, editor.tools, h("label.row", {}, overlay, "Overlay"), editor.stage.buttons()), editor.hint, editor.stage.element, cine),
    panel,
  );
}
