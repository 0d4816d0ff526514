// A picture that zooms and pans, with a drawing above it.
//
// A point is [x, y] in the file's own pixels, with the first pixel's centre at [0, 0], here as on the server. Where
// those pixels are not square, the stage stretches the picture and the drawing to their true shape.
import { Crosshair } from "./crosshair.js";
import { h } from "./dom.js";
import { clamp } from "./numbers.js";

const MIN_ZOOM = 0.05;
const MAX_ZOOM = 24;
const ZOOM_STEP = 1.25;
const WHEEL_ZOOM_RATE = 1 / 500; // per pixel of scrolling
const MAIN_BUTTON = 0;

/** Points as an SVG `points` attribute. */
export function pointsText(points) {
  return points.map((point) => point.join(",")).join(" ");
}

export class Stage {
  #onPress;
  #width = 1;
  #height = 1;
  #pixelAspect = 1;
  #zoom = 1; // screen pixels to the height of one of the file's
  #left = 0; // the picture's corner within the stage, in screen pixels
  #top = 0;
  #gesture = null; // while the tool has a drag: the controller that removes its listeners
  #gestureMoves = false; // whether it follows the pointer, and so is more than a click

  /**
   * `layers` are images, from the bottom up.
   *
   * `onPress(point, event)` may return a gesture, which takes the drag: an object with an optional `move(point)` and
   * `end()`. Otherwise the drag pans.
   */
  constructor(layers, onPress) {
    this.#onPress = onPress;
    this.drawing = h("svg", { preserveAspectRatio: "none" });
    this.sheet = h("div.sheet", {}, layers, this.drawing);
    this.element = h("div.stage", { onpointerdown: (event) => this.#press(event) }, this.sheet);
    this.element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new Crosshair(this.element, () => this.isDragging && this.#gestureMoves);
    new ResizeObserver(() => this.#fit()).observe(this.element);
  }

  /** The picture's width, in heights of a pixel. */
  get trueWidth() {
    return this.#width * this.#pixelAspect;
  }

  /** Whether a gesture is under way. Panning is none. */
  get isDragging() {
    return this.#gesture !== null;
  }

  /** `pixelAspect` is a pixel's width over its height. A picture of the same shape as the last keeps the zoom. */
  setSize([width, height], pixelAspect = 1) {
    if (width === this.#width && height === this.#height && pixelAspect === this.#pixelAspect) {
      return;
    }
    this.#width = width;
    this.#height = height;
    this.#pixelAspect = pixelAspect;
    this.sheet.style.width = `${this.trueWidth}px`;
    this.sheet.style.height = `${height}px`;
    this.sheet.style.setProperty("--pixel-aspect", pixelAspect);
    this.drawing.setAttribute("viewBox", `-0.5 -0.5 ${width} ${height}`);
    this.#fit();
  }

  /** The nearest point within the picture. */
  inside([x, y]) {
    return [clamp(x, 0, this.#width - 1), clamp(y, 0, this.#height - 1)];
  }

  /** How far apart two points are shown, in screen pixels. */
  screenDistance([x, y], [otherX, otherY]) {
    return Math.hypot((x - otherX) * this.#pixelAspect, y - otherY) * this.#zoom;
  }

  /** Drop the gesture that is under way, without ending it. */
  cancelGesture() {
    this.#gesture?.abort();
    this.#gesture = null;
  }

  zoomButtons() {
    return h(
      "div.group",
      {},
      h(
        "button",
        { title: "Zoom out (-)", "aria-label": "Zoom out", onclick: () => this.#zoomAtCentre(1 / ZOOM_STEP) },
        "−",
      ),
      h("button", { title: "Fit (0)", onclick: () => this.#fit() }, "Fit"),
      h("button", { title: "Zoom in (+)", "aria-label": "Zoom in", onclick: () => this.#zoomAtCentre(ZOOM_STEP) }, "+"),
    );
  }

  /** Actions for `onKeys`. */
  zoomKeys() {
    return {
      "+": () => this.#zoomAtCentre(ZOOM_STEP),
      "=": () => this.#zoomAtCentre(ZOOM_STEP),
      "-": () => this.#zoomAtCentre(1 / ZOOM_STEP),
      0: () => this.#fit(),
    };
  }

  #fit() {
    const { clientWidth, clientHeight } = this.element;
    // The stage has no size until it is on the page.
    this.#zoom = Math.min(clientWidth / this.trueWidth, clientHeight / this.#height) || 1;
    this.#left = (clientWidth - this.#zoom * this.trueWidth) / 2;
    this.#top = (clientHeight - this.#zoom * this.#height) / 2;
    this.#placeSheet();
  }

  #zoomAtCentre(factor) {
    this.#zoomAt([this.element.clientWidth / 2, this.element.clientHeight / 2], factor);
  }

  /** What is shown at this position in the stage stays there. */
  #zoomAt([x, y], factor) {
    const zoom = clamp(this.#zoom * factor, MIN_ZOOM, MAX_ZOOM);
    const growth = zoom / this.#zoom;
    this.#left = x + (this.#left - x) * growth;
    this.#top = y + (this.#top - y) * growth;
    this.#zoom = zoom;
    this.#placeSheet();
  }

  #pan(event) {
    this.#left += event.movementX;
    this.#top += event.movementY;
    this.#placeSheet();
  }

  #placeSheet() {
    this.sheet.style.transform = `translate(${this.#left}px, ${this.#top}px) scale(${this.#zoom})`;
    // One screen pixel, so that lines and handles keep their size at any zoom.
    this.sheet.style.setProperty("--dot", `${1 / this.#zoom}px`);
  }

  /** Where the pointer is in the stage, in screen pixels. */
  #positionOf(event) {
    const box = this.element.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  /** Where the pointer is in the picture. */
  #pointOf(event) {
    const [screenX, screenY] = this.#positionOf(event);
    const x = (screenX - this.#left) / (this.#zoom * this.#pixelAspect) - 0.5;
    const y = (screenY - this.#top) / this.#zoom - 0.5;
    return this.inside([x, y]);
  }

  #wheel(event) {
    event.preventDefault();
    this.#zoomAt(this.#positionOf(event), Math.exp(-event.deltaY * WHEEL_ZOOM_RATE));
  }

  #press(event) {
    const wantsToPan = event.button !== MAIN_BUTTON || event.shiftKey;
    const gesture = wantsToPan ? null : this.#onPress(this.#pointOf(event), event);
    this.cancelGesture();
    if (!gesture) {
      followPointer((moved) => this.#pan(moved));
      return;
    }
    const move = (moved) => gesture.move?.(this.#pointOf(moved));
    const release = () => {
      this.#gesture = null;
      gesture.end?.();
    };
    this.#gestureMoves = Boolean(gesture.move);
    this.#gesture = followPointer(move, release);
  }
}

/** Report the pointer's moves, anywhere in the window, until it is released or the returned controller is aborted. */
function followPointer(onMove, onRelease = null) {
  const listening = new AbortController();
  const { signal } = listening;
  function release() {
    listening.abort();
    onRelease?.();
  }
  addEventListener("pointermove", onMove, { signal });
  addEventListener("pointerup", release, { signal });
  addEventListener("pointercancel", release, { signal });
  return listening;
}
