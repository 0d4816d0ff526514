// The layers of an ultrasound image, and how they are shown: the scan or its original, its brightness and its legend.
import { address } from "./api.js";
import { button, fill, h } from "./dom.js";
import { loadPicture } from "./ultrasound-loading.js";

const NO_ORIGINAL = "The original of this image is not among the files at hand.";
const NEUTRAL = 100; // percent
// Each has a class that gives its colour, in ultrasound.css.
const MASK_LEGEND = { class1: "anterior", class2: "posterior", class3: "canal", class4: "bladder" };
const TRACE_LEGEND = { "internal-os": "internal os", "external-os": "external os", "own-trace": "trace" };

export class Picture {
  #slide = null;
  #path = null; // the image's, in the API
  #original = null; // of the slide, once it is loaded
  #scan = h("div.layer");
  #mask = h("div.layer.overlay");
  #originalSwitch = h("input", { type: "checkbox", onchange: () => this.#showScan() });
  #originalLabel = h(
    "label.row",
    { title: "With its depth ticks, calipers and text" },
    this.#originalSwitch,
    "Original",
  );
  #brightness = this.#slider();
  #contrast = this.#slider();
  #legend = h("ul.legend", { "aria-label": "Colours" });

  layers = [this.#scan, this.#mask];
  controls = this.#originalLabel;
  footer = h(
    "div.picture-footer",
    {},
    this.#legend,
    h("label.row", {}, "Brightness", this.#brightness),
    h("label.row", {}, "Contrast", this.#contrast),
    button("Reset", () => this.#resetLight()),
  );

  get wantsOriginal() {
    return this.#originalSwitch.checked;
  }

  /** `hasOthers` is whether other readers' traces are drawn. */
  show(slide, path, hasOthers) {
    const { image, picture, mask } = slide;
    if (picture !== this.#slide?.picture) {
      this.#original = null;
    }
    this.#slide = slide;
    this.#path = path;
    this.#originalLabel.hidden = !image.has_original;
    fill(this.#mask, mask);
    const entries = {
      ...(mask && MASK_LEGEND),
      ...TRACE_LEGEND,
      ...(image.sonographer?.px != null && { calipers: "sonographer" }),
      ...(hasOthers && { "other-trace": "other readers" }),
    };
    const items = Object.entries(entries).map(([kind, name]) => h("li", {}, h(`span.swatch.${kind}`), name));
    fill(this.#legend, items);
    this.#showScan();
  }

  showOriginal(wanted) {
    this.#originalSwitch.checked = wanted && Boolean(this.#slide?.image.has_original);
    this.#showScan();
  }

  async #showScan() {
    const { picture } = this.#slide ?? {};
    fill(this.#scan, (this.wantsOriginal && this.#original) || picture);
    if (!this.wantsOriginal || this.#original || !picture) {
      return;
    }
    const original = await loadPicture(address(`${this.#path}/original.png`), "Original scan");
    if (picture !== this.#slide.picture) {
      return;
    }
    this.#original = original;
    this.showOriginal(this.wantsOriginal && Boolean(original));
    if (!original) {
      throw new Error(NO_ORIGINAL);
    }
  }

  #slider() {
    return h("input", { type: "range", min: 40, max: 300, step: 5, value: NEUTRAL, oninput: () => this.#applyLight() });
  }

  #resetLight() {
    this.#brightness.value = NEUTRAL;
    this.#contrast.value = NEUTRAL;
    this.#applyLight();
  }

  #applyLight() {
    this.#scan.style.filter = `brightness(${this.#brightness.value}%) contrast(${this.#contrast.value}%)`;
  }
}
