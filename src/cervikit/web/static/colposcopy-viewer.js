// One colposcopy frame on a stage: aligned, original, compared with the reference, or the map of peak whitening.
import { address } from "./api.js";
import { legend, shapesOf } from "./colposcopy-drawing.js";
import { choiceButtons, fill, h } from "./dom.js";
import { Stage } from "./stage.js";

const VIEWS = { aligned: "Aligned", original: "Original", flicker: "Flicker", wipe: "Wipe", peak: "Peak map" };
const SIZE_IF_UNREADABLE = [4, 3];
const NO_ORIGINALS = "The original files are not at hand, so only aligned frames are shown.";

export class FrameViewer {
  #tools;
  #onChoose;
  #path = "";
  #sequence = null;
  #frame = null;
  #view = "aligned";
  // colposcopy.css flickers or clips the frame's picture over the reference's, by the stage's `data-view`.
  #referencePicture = h("img.reference", { alt: "The reference", draggable: "false" });
  #framePicture = h("img.frame", { alt: "The chosen frame", draggable: "false" });
  #referenceLabel = h("span.picture-label.of-reference");
  #frameLabel = h("span.picture-label.of-frame");
  #seam = h("div.seam");
  #viewButtons = h("div.group", { role: "group", "aria-label": "View" });
  #wipe = h("input", { type: "range", min: 0, max: 100, value: 50, "aria-label": "Seam" });
  #outlines = h("input", { type: "checkbox", checked: true, onchange: () => this.#draw() });
  #hint = h("p");

  /** `onChoose` is called after each change of the view. */
  constructor(tools, onChoose) {
    this.#onChoose = onChoose;
    this.#tools = tools;
    this.stage = new Stage([this.#referencePicture, this.#framePicture, this.#seam], (point) => this.#press(point));
    this.stage.element.append(this.#referenceLabel, this.#frameLabel, tools.savingLabel);
    this.#wipe.addEventListener("input", () => this.#placeSeam());
    this.#placeSeam();
    const bar = h("div.bar", {}, this.#viewButtons, this.stage.zoomButtons());
    const hintRow = h("div.hint", {}, this.#hint, this.#wipe, tools.historyButtons);
    const foot = h("div.row.below-picture", {}, h("label", {}, this.#outlines, " Outlines"), legend());
    this.element = h("div.middle", {}, bar, tools.element, hintRow, this.stage.element, foot);
  }

  /**
   * Whether the sequence has results that have nothing to do with what is shown.
   *
   * A frame that is not aligned may be another patient's: neither its places nor the curves belong to it.
   */
  get isApartFromResults() {
    return Boolean(this.#sequence.outlines) && !this.#frame.output && this.#view !== "peak";
  }

  /** `path` is the sequence's in the API. */
  show(path, sequence, frame) {
    if (path !== this.#path) {
      // A browser keeps the last picture up until the next has loaded, and that was another sequence's.
      this.#referencePicture.removeAttribute("src");
      this.#framePicture.removeAttribute("src");
      fill(this.stage.drawing);
    }
    if (sequence !== this.#sequence) {
      this.stage.setSize(sequence.size ?? SIZE_IF_UNREADABLE, sequence.pixel_aspect ?? 1);
      fill(this.stage.drawing, shapesOf(sequence));
    }
    this.#path = path;
    this.#sequence = sequence;
    this.#frame = frame;
    this.#view = this.#offers(this.#view) ? this.#view : "aligned";
    this.#draw();
  }

  /** Go to a view on which the tools draw, with the outlines showing. */
  readyToDraw() {
    this.#outlines.checked = true;
    this.#choose(this.#view === "peak" ? "peak" : "aligned");
  }

  cancelStroke() {
    if (this.stage.isDragging) {
      this.stage.cancelGesture();
      fill(this.stage.drawing, shapesOf(this.#sequence));
    }
  }

  toggleOutlines() {
    this.#outlines.click();
  }

  /** What is shown in place of the chosen view: a frame that is not aligned has only its original. */
  get #shownView() {
    return this.#frame.output || this.#view === "peak" ? this.#view : "original";
  }

  get #isOnReferenceGrid() {
    return ["aligned", "peak"].includes(this.#shownView);
  }

  #offers(view) {
    if (view === "peak") {
      return Boolean(this.#sequence.chart);
    }
    if (view === "original") {
      return this.#sequence.has_originals;
    }
    return view === "aligned" || Boolean(this.#sequence.outlines);
  }

  #choose(view) {
    this.#view = view;
    this.#draw();
    this.#onChoose();
  }

  #press(point) {
    if (this.#shownView === "wipe") {
      const move = ([x]) => {
        this.#wipe.value = (100 * (x + 0.5)) / this.#sequence.size[0];
        this.#placeSeam();
      };
      move(point);
      return { move };
    }
    if (!this.#isOnReferenceGrid) {
      return null;
    }
    this.#outlines.checked = true;
    this.#draw();
    return this.#tools.gesture(point, this.stage, this.#view === "peak" ? null : this.#frame.frame);
  }

  #placeSeam() {
    this.stage.element.style.setProperty("--seam", `${this.#wipe.value}%`);
  }

  #draw() {
    this.#drawViewButtons();
    const view = this.#shownView;
    const compares = view === "flicker" || view === "wipe";
    const reference = this.#sequence.frames.find((frame) => frame.status === "reference");
    showPicture(this.#referencePicture, compares ? this.#addressOf(reference, "aligned") : null);
    showPicture(this.#framePicture, this.#frameAddress());
    fill(this.#referenceLabel, compares && `Reference: frame ${reference.frame}`);
    fill(this.#frameLabel, this.#frameText());
    this.stage.element.dataset.view = view;
    this.stage.drawing.style.display = this.#isOnReferenceGrid && this.#outlines.checked ? "" : "none";
    this.#wipe.hidden = view !== "wipe";

    const { status, reason } = this.#frame;
    fill(this.#hint, reason ? h("span.alert", {}, `${status}: ${reason}`) : h("span.soft", {}, this.#hintText()));
  }

  /** Only when they change, so that one of them can keep the focus. */
  #drawViewButtons() {
    const offered = Object.entries(VIEWS).filter(([view]) => this.#offers(view));
    const shown = JSON.stringify([offered, this.#view]);
    if (this.#viewButtons.dataset.shown !== shown) {
      this.#viewButtons.dataset.shown = shown;
      const buttons = choiceButtons(offered, this.#view, (view) => this.#choose(view));
      fill(this.#viewButtons, buttons);
    }
  }

  #frameAddress() {
    const view = this.#shownView;
    if (view === "peak") {
      return address(`${this.#path}/maps/peak.jpg`, { version: this.#sequence.version });
    }
    if (view !== "original") {
      return this.#addressOf(this.#frame, "aligned");
    }
    const hasOriginal = this.#sequence.has_originals && this.#frame.status !== "failed";
    return hasOriginal ? this.#addressOf(this.#frame, "original") : null;
  }

  /** The query keeps a browser from showing what it remembers of another reference, or of another photo. */
  #addressOf({ frame, file }, kind) {
    const query = { reference: this.#sequence.reference_digest, content: this.#sequence.file_hashes?.[file] };
    return address(`${this.#path}/frames/${frame}/${kind}.jpg`, query);
  }

  #frameText() {
    const { frame, status, output } = this.#frame;
    if (this.#view === "peak") {
      return "Peak whitening";
    }
    if (!output) {
      return this.#frameAddress() ? `Frame ${frame}, not aligned` : `Frame ${frame} has no picture here`;
    }
    if (this.#view === "original") {
      return `Frame ${frame}, as taken`;
    }
    return status === "reference" ? `Frame ${frame}, the reference` : `Frame ${frame}, aligned`;
  }

  #hintText() {
    const { light, status } = this.#frame;
    const view = this.#shownView;
    if (view === "flicker" || view === "wipe") {
      if (status === "reference") {
        return "This frame is the reference. Choose another to compare with it.";
      }
      return view === "wipe" ? "Drag the seam: tissue should run on across it." : "The tissue should stay still.";
    }
    if (view === "original") {
      return this.#sequence.has_originals ? "The frame before it was aligned." : NO_ORIGINALS;
    }
    if (view === "peak") {
      return `From dark at 0 to yellow at ${this.#sequence.tops?.peak}%. ${this.#tools.hint}`;
    }
    const outOfCurves = light && light !== "white" ? `This ${light} frame stays out of the curves. ` : "";
    return `${outOfCurves}${this.#tools.hint}`;
  }
}

/** Show the picture at `source`, or none if that is null. */
function showPicture(image, source) {
  if (source && image.getAttribute("src") !== source) {
    image.src = source;
  }
  image.hidden = !source;
}
