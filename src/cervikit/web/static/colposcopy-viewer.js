// One colposcopy frame on a stage: aligned, original, the two compared, or the sequence's map of peak whitening.
import { address } from "./api.js";
import { choiceButtons, fill, h } from "./dom.js";
import { Stage } from "./stage.js";

// style.css hides or flickers the upper picture, by the stage's `data-view`.
const VIEWS = { aligned: "Aligned", original: "Original", flicker: "Flicker", wipe: "Wipe", peak: "Peak map" };
const SIZE_IF_UNREADABLE = [4, 3];

export class FrameViewer {
  #onDrawn;
  #sequence = null;
  #frame = null;
  #view = "aligned";
  #lowerPicture = h("img", { alt: "Original", draggable: "false" });
  #upperPicture = h("img", { alt: "Aligned", draggable: "false" });
  #viewButtons = h("div.group");
  #wipe = h("input", { type: "range", min: 0, max: 100, value: 50, "aria-label": "Wipe", oninput: () => this.#draw() });
  #hint = h("div.hint");

  /** `onPress` is the stage's. `onDrawn` is called after each change of the frame or the view. */
  constructor({ onPress, onDrawn }) {
    this.#onDrawn = onDrawn;
    this.stage = new Stage([this.#lowerPicture, this.#upperPicture], onPress);
    const bar = h("div.bar", {}, this.#viewButtons, this.#wipe, this.stage.zoomButtons());
    this.element = h("div.middle", {}, bar, this.#hint, this.stage.element);
  }

  get showsMap() {
    return this.#view === "peak";
  }

  /**
   * Whether the sequence has curves that have nothing to do with what is shown.
   *
   * A frame that is not aligned may be another patient's: neither its places nor the curves belong to it.
   */
  get isApartFromCurves() {
    const isAligned = Boolean(this.#frame.output);
    return Boolean(this.#sequence.chart) && !isAligned && !this.showsMap;
  }

  /** Get ready for the frames of another sequence. */
  open(sequence) {
    this.#sequence = sequence;
    // A browser keeps the last picture up until the next has loaded, and that was another sequence's.
    this.#lowerPicture.removeAttribute("src");
    this.#upperPicture.removeAttribute("src");
    if (!sequence.has_originals || !this.#offers(this.#view)) {
      this.#view = "aligned";
    }
    this.stage.setSize(sequence.size ?? SIZE_IF_UNREADABLE, sequence.pixel_aspect ?? 1);
    fill(this.stage.drawing);
  }

  show(frame) {
    this.#frame = frame;
    this.#draw();
  }

  /** Leave any view of the original. Regions are places in the reference, which an original frame does not share. */
  showReferenceGrid() {
    if (this.#view !== "aligned" && !this.showsMap) {
      this.#choose("aligned");
    }
  }

  #offers(view) {
    if (view === "peak") {
      return Boolean(this.#sequence.chart);
    }
    return view === "aligned" || this.#sequence.has_originals;
  }

  #choose(view) {
    this.#view = view;
    this.#draw();
  }

  #draw() {
    const offered = Object.entries(VIEWS).filter(([view]) => this.#offers(view));
    const buttons = choiceButtons(offered, this.#view, (view) => this.#choose(view));
    fill(this.#viewButtons, buttons);

    showPicture(this.#lowerPicture, this.#lowerAddress());
    showPicture(this.#upperPicture, this.#upperAddress());
    this.stage.element.dataset.view = this.#view;
    this.stage.drawing.style.display = this.isApartFromCurves ? "none" : "";

    const isWiping = this.#view === "wipe";
    this.#upperPicture.style.clipPath = isWiping ? `inset(0 0 0 ${this.#wipe.value}%)` : "";
    this.#wipe.hidden = !isWiping;

    const { status, reason } = this.#frame;
    fill(this.#hint, reason ? h("span.alert", {}, `${status}: ${reason}`) : h("span.soft", {}, this.#hintText()));
    this.#onDrawn();
  }

  #lowerAddress() {
    const hasOriginal = this.#sequence.has_originals && this.#frame.status !== "failed";
    return hasOriginal ? this.#frameAddress("original") : null;
  }

  #upperAddress() {
    if (this.showsMap) {
      return address(`${this.#sequence.path}/maps/peak.jpg`);
    }
    return this.#frame.output ? this.#frameAddress("aligned") : null;
  }

  #frameAddress(kind) {
    return address(`${this.#sequence.path}/frames/${this.#frame.frame}/${kind}.jpg`);
  }

  #hintText() {
    const { light } = this.#frame;
    if (this.#view === "wipe") {
      return "Original on the left, aligned on the right.";
    }
    if (this.showsMap) {
      return `Peak whitening, from dark at 0 to yellow at ${this.#sequence.tops?.peak}%.`;
    }
    if (light && light !== "white") {
      return `This ${light} frame stays out of the curves.`;
    }
    if (!this.#sequence.has_originals) {
      return "To compare with the originals, start `serve` with this sequence's own files as --inputs.";
    }
    return "↑ ↓ frame, + − zoom, shift-drag pans.";
  }
}

/** Show the picture at `source`, or none if that is null. */
function showPicture(image, source) {
  if (source && image.getAttribute("src") !== source) {
    image.src = source;
  }
  image.hidden = !source;
}
