// The view of aligned sequences: the list of frames, the viewer, and the whitening of any region drawn on it.
import { api } from "./api.js";
import { FrameViewer } from "./colposcopy-viewer.js";
import { WhiteningPanel } from "./colposcopy-whitening.js";
import { badge, button, fill, h, labelled, select } from "./dom.js";
import { OptionsForm, startJob } from "./jobs.js";
import { clamp, fixed } from "./numbers.js";
import { onKeys } from "./page.js";
import { pointsText } from "./stage.js";
import { passedOver } from "./uploads.js";

const MAX_CLICK_TRAVEL = 6; // screen pixels; a longer drag is an outline
const SPOT_RADIUS = 0.025; // as a share of the picture's width: the spot that the server measures for a click

export async function colposcopyView(run, signal) {
  const sequences = await api(`runs/${run.id}/sequences`);
  if (sequences.length === 0) {
    throw new Error("There are no results in this folder yet.");
  }
  const view = new ColposcopyView(run, sequences);
  await view.open(sequences[0].key);
  onKeys(signal, view.keys());
  return view.element;
}

class ColposcopyView {
  #run;
  #sequence = null; // the open one, as the server describes it, with its `path` in the API
  #wantedPath = ""; // of the sequence that was asked for last
  #position = 0; // of the shown frame in the sequence
  #frameList = h("ol.work");
  #whitening = new WhiteningPanel();
  #viewer = new FrameViewer({
    onPress: (point) => this.#startRegion(point),
    onDrawn: () => this.#whitening.setFrameIsApart(this.#viewer.isApartFromCurves),
  });
  #form;

  constructor(run, sequences) {
    this.#run = run;
    this.#form = new OptionsForm("colposcopy", run.options);
    this.element = h("section.desk.roomy", {}, this.#side(sequences), this.#viewer.element, this.#panel());
  }

  /** Actions for `onKeys`. */
  keys() {
    return {
      arrowdown: () => this.#goTo(this.#position + 1),
      arrowup: () => this.#goTo(this.#position - 1),
      ...this.#viewer.stage.zoomKeys(),
    };
  }

  async open(key) {
    const path = `runs/${this.#run.id}/sequences/${key}`;
    this.#wantedPath = path;
    const sequence = await api(path);
    if (path !== this.#wantedPath) {
      return;
    }
    this.#sequence = { ...sequence, path };
    this.#viewer.open(this.#sequence);
    this.#whitening.show(this.#sequence);
    this.#goTo(0);
  }

  get #frame() {
    return this.#sequence.frames[this.#position];
  }

  #side(sequences) {
    const choices = sequences.map(({ key, name }) => [key, name]);
    const picker = select(choices, { onchange: (event) => this.open(event.target.value) });
    return h(
      "aside.side",
      {},
      sequences.length > 1 && labelled("Sequence", picker),
      this.#frameList,
      passedOver(this.#run),
      this.#run.uploaded && button("Use as the reference", () => this.#alignAgain(this.#frame.frame)),
    );
  }

  #panel() {
    const apply = button("Apply", () => this.#alignAgain(this.#run.options.reference));
    return h(
      "aside.panel",
      {},
      h("h2", {}, "Whitening"),
      this.#whitening.elements,
      this.#run.uploaded && [this.#form.element, apply],
      h("p.soft.keys", {}, "Results are in ", h("code", {}, this.#run.folder)),
    );
  }

  #alignAgain(reference) {
    return startJob(this.#run, { ...this.#form.read(), reference });
  }

  #goTo(position) {
    const { frames } = this.#sequence;
    this.#position = clamp(position, 0, frames.length - 1);
    const items = frames.map((frame, index) => this.#frameItem(frame, index));
    fill(this.#frameList, items);
    items[this.#position].scrollIntoView({ block: "nearest" });
    this.#viewer.show(this.#frame);
  }

  #frameItem(frame, index) {
    return h(
      index === this.#position ? "li.on" : "li",
      { onclick: () => this.#goTo(index) },
      h("span.name", {}, frame.file),
      h("span.soft", {}, `frame ${frame.frame}`, frame.time_s != null && `, ${fixed(frame.time_s)} s`),
      badge(frame.status),
    );
  }

  /** The gesture that outlines a region, or clicks on a spot, and then shows its curve. */
  #startRegion(start) {
    const viewer = this.#viewer;
    if (!this.#sequence.chart || viewer.isApartFromCurves) {
      return null;
    }
    viewer.showReferenceGrid();
    const { stage } = viewer;
    const { path } = this.#sequence;
    const frame = viewer.showsMap ? null : this.#frame.frame;
    const points = [start];
    return {
      move: (point) => {
        points.push(point);
        fill(stage.drawing, h("polygon.region", { points: pointsText(points) }));
      },
      end: () => {
        const isClick = points.every((point) => stage.screenDistance(point, start) < MAX_CLICK_TRAVEL);
        if (isClick) {
          const [cx, cy] = start;
          fill(stage.drawing, h("circle.region", { cx, cy, r: SPOT_RADIUS * stage.trueWidth }));
        }
        return this.#showCurveOf(path, { points: isClick ? [start] : points, frame });
      },
    };
  }

  /** `path` is that of the sequence on which the region was drawn. Another may be open by the time of the answer. */
  async #showCurveOf(path, region) {
    this.#whitening.show(this.#sequence);
    const regionCurve = await api(`${path}/curve`, { json: region });
    if (path === this.#sequence.path) {
      this.#whitening.show(this.#sequence, regionCurve);
    }
  }
}
