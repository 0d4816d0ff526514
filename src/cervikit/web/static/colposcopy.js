// One aligned sequence: its frames against their originals, and the whitening of any region.
import { address, api, fill, fixed, h, labelled, onKeys, save, select, svgSource } from "./dom.js";
import { pointsText, Stage } from "./stage.js";
import { optionFields, startJob } from "./uploads.js";

const VIEWS = { aligned: "Aligned", original: "Original", flicker: "Flicker", wipe: "Wipe", peak: "Peak map" };

export async function colposcopyView(run, signal) {
  const sequences = await api(`runs/${run.id}/sequences`);
  if (!sequences.length) throw new Error("There are no results in this folder yet.");
  const [below, above] = [h("img", { alt: "Original", draggable: "false" }), h("img", { alt: "Aligned", draggable: "false" })];
  const [list, views, curves, about] = [h("ol.work"), h("div.group"), h("div.curves"), h("div.hint")];
  const noCurves = h("p.note", { id: "no-curves" }, "This frame is not aligned, so it is in no curve. Choose an aligned frame to see the whitening.");
  const wipe = h("input", { type: "range", min: 0, max: 100, value: 50, "aria-label": "Wipe", oninput: () => draw() });
  const stage = new Stage([below, above], outline);
  let [base, sequence, position, view] = ["", null, 0, "aligned"];
  let wanted = "";

  // A frame that is not aligned may be another patient's: neither its places nor the curves belong to it.
  const isAligned = () => Boolean(sequence.frames[position].output);
  const showsReference = () => sequence.chart && (view === "peak" || isAligned());
  // The stage shows square pixels, and the server counts the file's own.
  const aspect = () => sequence.pixel_aspect ?? 1;
  const inFile = ([x, y]) => [(x + 0.5) / aspect() - 0.5, y];

  function outline(start) {
    if (!showsReference()) return null;
    const [drawnOn, frame] = [base, view === "peak" ? null : sequence.frames[position].frame];
    // Regions are places in the reference, which an original frame does not share.
    if (!["aligned", "peak"].includes(view)) choose("aligned");
    const points = [start];
    const move = (point) => {
      points.push(point);
      fill(stage.drawing, h("polygon.region", { points: pointsText(points) }));
    };
    const end = async () => {
      const spot = points.every(([x, y]) => Math.hypot(x - start[0], y - start[1]) * stage.zoom < 6);
      if (spot) fill(stage.drawing, h("circle.region", { cx: start[0], cy: start[1], r: 0.025 * stage.size[0] }));
      showCurves(null);
      const own = await api(`${drawnOn}/curve`, { json: { points: (spot ? [start] : points).map(inFile), frame } });
      if (drawnOn === base) showCurves(own);
    };
    return { move, end };
  }

  function showCurves(own) {
    if (!sequence.chart) return fill(curves, h("p.note", {}, sequence.reason ? `Nothing was aligned: ${sequence.reason}.` : `There are no curves: ${sequence.no_whitening}.`));
    const peak = own && Math.max(...own.curve.map((row) => row.whitening ?? -Infinity));
    fill(
      curves,
      h("img.chart", { src: svgSource((own ?? sequence).chart), alt: "Whitening curves" }),
      own && h("div.row", {}, h("b", { id: "peak" }, `Your region peaks at ${fixed(peak)}%`), h("button", { onclick: () => save(new Blob([own.csv]), "curve.csv") }, "Export")),
      h("p.soft", {}, "Click or draw on the cervix for that place's curve. Whitening is a change of colour, and no diagnosis."),
      sequence.relative_to !== "baseline" && h("p.note", {}, "No baseline was given, so this is relative to the first frame."),
      !sequence.light_colour_from && h("p.note", {}, "An earlier release made these curves without knowing the light's colour, so they may show a change in white balance. Align the sequence again."),
    );
  }

  function choose(name) {
    view = name;
    draw();
  }

  function go(index) {
    position = Math.min(Math.max(index, 0), sequence.frames.length - 1);
    draw();
  }

  function draw() {
    const frame = sequence.frames[position];
    const entry = (row, index) =>
      h(`li.${index === position ? "on" : ""}`, { onclick: () => go(index) }, h("span.name", {}, row.file), h("span.soft", {}, `frame ${row.frame}`, row.time_s != null && `, ${fixed(row.time_s)} s`), h(`span.badge.${row.status}`, {}, row.status));
    fill(list, sequence.frames.map(entry)).children[position].scrollIntoView({ block: "nearest" });
    const offered = Object.entries(VIEWS).filter(([name]) => (name === "peak" ? sequence.chart : name === "aligned" || sequence.has_originals));
    fill(views, offered.map(([name, text]) => h(`button.${name === view ? "on" : ""}`, { onclick: () => choose(name) }, text)));
    const source = (kind) => address(`${base}/frames/${frame.frame}/${kind}.jpg`);
    const sources = [sequence.has_originals && frame.status !== "failed" && source("original"), view === "peak" ? address(`${base}/maps/peak.jpg`) : frame.output && source("aligned")];
    [below, above].forEach((picture, index) => {
      if (sources[index] && picture.getAttribute("src") !== sources[index]) picture.src = sources[index];
      picture.hidden = !sources[index];
    });
    stage.element.dataset.view = view;
    const apart = Boolean(sequence.chart) && !showsReference();
    noCurves.hidden = !apart;
    for (const element of [curves, stage.drawing]) element.style.display = apart ? "none" : "";
    above.style.clipPath = view === "wipe" ? `inset(0 0 0 ${wipe.value}%)` : "";
    wipe.hidden = view !== "wipe";
    const hint = { wipe: "Original on the left, aligned on the right.", peak: `Peak whitening, from dark at 0 to yellow at ${sequence.tops?.peak}%.` }[view];
    const light = frame.light && frame.light !== "white" && `This ${frame.light} frame stays out of the curves.`;
    const other = sequence.has_originals ? "↑ ↓ frame, + − zoom, shift-drag pans." : "To compare with the originals, start `serve` with this sequence's own files as --inputs.";
    fill(about, frame.reason ? h("span.alert", {}, `${frame.status}: ${frame.reason}`) : h("span.soft", {}, hint || light || other));
  }

  async function open(key) {
    const path = `runs/${run.id}/sequences/${key}`;
    wanted = path;
    const opened = await api(path);
    if (wanted !== path) return;
    base = path;
    sequence = opened;
    // A browser keeps the last picture up until the next has loaded, and that was another sequence's.
    for (const picture of [below, above]) picture.removeAttribute("src");
    if (!sequence.has_originals || (view === "peak" && !sequence.chart)) view = "aligned";
    const [width, height] = sequence.size ?? [4, 3];
    stage.setSize([width * aspect(), height]);
    fill(stage.drawing);
    showCurves(null);
    go(0);
  }

  const [fields, options] = optionFields("colposcopy", run.options);
  const fixedLight = h("input", { type: "checkbox", name: "fixed_light", checked: Boolean(run.options?.fixed_light) });
  const lightField = h("p", {}, h("label", {}, fixedLight, " The camera's white balance is locked (--fixed-light)"));
  const again = (reference) => startJob(run, { ...options(), fixed_light: fixedLight.checked, reference });
  onKeys(signal, { arrowdown: () => go(position + 1), arrowup: () => go(position - 1), ...stage.keys() });
  await open(sequences[0].key);
  return h(
    "section.desk.roomy",
    {},
    h("aside.side", {}, sequences.length > 1 && labelled("Sequence", select(sequences.map(({ key, name }) => [key, name]), { onchange: ({ target }) => open(target.value) })), list,
      run.uploaded && h("button", { onclick: () => again(sequence.frames[position].frame) }, "Use as the reference")),
    h("div.middle", {}, h("div.bar", {}, views, wipe, stage.buttons()), about, stage.element),
    h("aside.panel", {}, h("h2", {}, "Whitening"), noCurves, curves, run.uploaded && [fields, lightField, h("button", { onclick: () => again(run.options.reference) }, "Apply")], h("p.soft.keys", {}, "Results are in ", h("code", {}, run.folder))),
  );
}
