// A picture that zooms and pans, with layers above it in the picture's own pixels.
import { h } from "./dom.js";

export const pointsText = (points) => points.map((point) => point.join(",")).join(" ");

export class Stage {
  // `onPress(point, event)` may return { move(point), end() } to take the drag; otherwise the drag pans.
  constructor(layers, onPress) {
    this.drawing = h("svg");
    this.sheet = h("div.sheet", {}, layers, this.drawing);
    this.element = h("div.stage", { onpointerdown: (event) => this.press(event, onPress) }, this.sheet);
    this.element.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.size = [1, 1];
    this.dragging = null;
    new ResizeObserver(() => this.fit()).observe(this.element);
  }

  setSize([width, height]) {
    if (width === this.size[0] && height === this.size[1]) return;
    this.size = [width, height];
    Object.assign(this.sheet.style, { width: `${width}px`, height: `${height}px` });
    this.drawing.setAttribute("viewBox", `-0.5 -0.5 ${width} ${height}`);
    this.fit();
  }

  fit() {
    const room = [this.element.clientWidth, this.element.clientHeight];
    this.zoom = Math.min(room[0] / this.size[0], room[1] / this.size[1]) || 1;
    this.offset = room.map((side, axis) => (side - this.zoom * this.size[axis]) / 2);
    this.place();
  }

  zoomBy(factor, around = [this.element.clientWidth / 2, this.element.clientHeight / 2]) {
    factor = Math.min(Math.max(this.zoom * factor, 0.05), 24) / this.zoom;
    this.offset = this.offset.map((value, axis) => around[axis] + (value - around[axis]) * factor);
    this.zoom *= factor;
    this.place();
  }

  place() {
    this.sheet.style.transform = `translate(${this.offset[0]}px, ${this.offset[1]}px) scale(${this.zoom})`;
    this.sheet.style.setProperty("--dot", `${1 / this.zoom}px`);
  }

  within(event) {
    const box = this.element.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  point(event) {
    const pixel = (value, axis) => (value - this.offset[axis]) / this.zoom - 0.5;
    return this.within(event).map((value, axis) => Math.min(Math.max(pixel(value, axis), 0), this.size[axis] - 1));
  }

  wheel(event) {
    event.preventDefault();
    this.zoomBy(Math.exp(-event.deltaY / 500), this.within(event));
  }

  press(event, onPress) {
    const drag = event.button === 0 && !event.shiftKey ? onPress(this.point(event), event) : null;
    this.cancelDrag();
    const released = new AbortController();
    this.dragging = drag ? released : null;
    const move = (next) => {
      if (drag) return drag.move?.(this.point(next));
      this.offset = [this.offset[0] + next.movementX, this.offset[1] + next.movementY];
      this.place();
    };
    const end = () => {
      released.abort();
      this.dragging = null;
      return drag?.end?.();
    };
    for (const [name, handle] of [["pointermove", move], ["pointerup", end], ["pointercancel", end]]) {
      addEventListener(name, handle, { signal: released.signal });
    }
  }

  cancelDrag() {
    this.dragging?.abort();
    this.dragging = null;
  }

  buttons() {
    const button = (text, title, onclick) => h("button", { title, onclick }, text);
    return h("div.group", {}, button("−", "Zoom out (-)", () => this.zoomBy(0.8)), button("Fit", "Fit (0)", () => this.fit()), button("+", "Zoom in (+)", () => this.zoomBy(1.25)));
  }

  keys() {
    return { "+": () => this.zoomBy(1.25), "=": () => this.zoomBy(1.25), "-": () => this.zoomBy(0.8), 0: () => this.fit() };
  }
}
