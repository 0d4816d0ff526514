// The slider that steps through a cine, below a plot of each frame's length. It is hidden for a still.
import { fill, h } from "./dom.js";
import { fixed } from "./numbers.js";
import { pointsText } from "./stage.js";

// The plot's own units. It is stretched to the slider's width.
const PLOT_WIDTH = 1000;
const PLOT_HEIGHT = 60;
const PLOT_MARGIN = 6;

export class CineSlider {
  /** Of the frame that is shown, among the image's `frames`. */
  index = 0;

  #plot = h("svg", { viewBox: `0 0 ${PLOT_WIDTH} ${PLOT_HEIGHT}`, preserveAspectRatio: "none" });
  #slider = h("input", { type: "range", min: 0, "aria-label": "Frame" });
  #caption = h("span.soft");
  element = h("div.cine", {}, this.#plot, this.#slider, this.#caption);

  /** `onSlide` gets the index of the frame that the user wants. */
  constructor(onSlide) {
    this.#slider.addEventListener("input", () => onSlide(Number(this.#slider.value)));
  }

  show(image) {
    const { frames } = image;
    this.index = frames.findIndex((frame) => frame.key === image.key);
    this.element.hidden = frames.length < 2;
    if (this.element.hidden) {
      return;
    }
    const lengths = lengthsOf(frames);
    fill(this.#plot, lengthLine(lengths), cursor(this.index, frames.length));
    fill(this.#caption, frameText(frames[this.index]), rangeText(lengths), chosenFrameText(image));
    this.#slider.max = frames.length - 1;
    // While it is held, the slider is ahead of the frames that have arrived.
    if (!this.#slider.matches(":active")) {
      this.#slider.value = this.index;
    }
  }
}

/** Each frame's final length, or null, with their unit and range. */
function lengthsOf(frames) {
  const hasScale = frames.some((frame) => frame.final_caliper_mm != null);
  const values = frames.map((frame) => (hasScale ? frame.final_caliper_mm : frame.final_length_px));
  const known = values.filter((value) => value != null);
  return {
    values,
    unit: hasScale ? "mm" : "px",
    anyKnown: known.length > 0,
    shortest: Math.min(...known),
    longest: Math.max(...known),
  };
}

function plotX(index, frameCount) {
  return (PLOT_WIDTH * index) / (frameCount - 1);
}

function lengthLine({ values, shortest, longest }) {
  const bottom = PLOT_HEIGHT - PLOT_MARGIN;
  const height = PLOT_HEIGHT - 2 * PLOT_MARGIN;
  const points = [];
  for (const [index, value] of values.entries()) {
    if (value != null) {
      const share = longest > shortest ? (value - shortest) / (longest - shortest) : 0;
      points.push([plotX(index, values.length), bottom - share * height]);
    }
  }
  return h("polyline", { points: pointsText(points) });
}

function cursor(index, frameCount) {
  const x = plotX(index, frameCount);
  return h("line", { x1: x, x2: x, y1: 0, y2: PLOT_HEIGHT });
}

function frameText({ frame, time_s: seconds }) {
  return seconds == null ? `Frame ${frame}` : `Frame ${frame} at ${fixed(seconds, 2)} s`;
}

function rangeText({ anyKnown, shortest, longest, unit }) {
  return anyKnown ? `; the length runs from ${fixed(shortest)} to ${fixed(longest)} ${unit}` : "";
}

function chosenFrameText({ entry, frames }) {
  const chosen = frames.find((frame) => frame.key === entry.key);
  return chosen && entry.length_px != null ? `. The cine's length is frame ${chosen.frame}'s.` : "";
}
