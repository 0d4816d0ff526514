// The tools that correct one ultrasound image. Each finished gesture is handed to `edit`, which saves it.
import { fill, h, select } from "./dom.js";
import { pointsText, Stage } from "./stage.js";

const CLASSES = [[1, "Anterior"], [2, "Posterior"], [3, "Canal"], [4, "Bladder"], [0, "Erase"]];
const TOOLS = {
  trace: ["Trace", "Drag the yellow internal os, the red external os, or a point between them."],
  paint: ["Paint", "Paint the mask. The canal is traced again, unless you drew it. Shift-drag pans."],
  scale: ["Scale", "Click both ends of a known distance, and give it in millimetres."],
  hand: ["By hand", "Click the internal os, along the canal, and the external os; then Done or Enter."],
};
const HANDLES = 7;

export class Editor {
  constructor(edit) {
    this.edit = edit;
    this.picture = h("img", { alt: "Scan", draggable: "false" });
    this.mask = h("img.overlay", { alt: "", draggable: "false" });
    this.stage = new Stage([this.picture, this.mask], (point, event) => this.finding && this[this.tool](point, event));
    this.brush = select(CLASSES, { "aria-label": "Class" });
    this.radius = h("input", { type: "range", min: 1, max: 40, value: 8, "aria-label": "Brush size" });
    this.millimetres = h("input", { type: "number", min: 0, step: "any", placeholder: "mm", "aria-label": "Distance in mm" });
    this.millimetres.addEventListener("keydown", (event) => event.key === "Enter" && this.finish());
    this.tools = h("div.group");
    this.hint = h("div.hint");
    this.choose("trace");
  }

  choose(tool) {
    [this.tool, this.clicks] = [tool, []];
    const buttons = Object.entries(TOOLS).map(([name, [text]]) => h(`button.${name === tool ? "on" : ""}`, { onclick: () => this.choose(name) }, text));
    const done = h("button.main", { onclick: () => this.finish() }, tool === "scale" ? "Set scale" : "Done");
    fill(this.tools, buttons);
    fill(this.hint, { paint: [this.brush, this.radius], scale: [this.millimetres, done], hand: done }[tool], h("span.soft", {}, TOOLS[tool][1]));
    this.stage.element.dataset.tool = tool;
    this.draw();
  }

  // A gesture belongs to the picture on which it began, so a new picture ends it.
  show(finding, picture, mask) {
    if (this.picture.getAttribute("src") !== picture) {
      this.stage.cancelDrag();
      this.clicks = [];
    }
    this.finding = finding;
    this.stage.sheet.hidden = !finding;
    if (!finding) return;
    if (this.picture.getAttribute("src") !== picture) this.picture.src = picture;
    this.mask.src = mask;
    this.stage.setSize(finding.size);
    this.draw();
  }

  draw(trace = this.finding?.trace, ...extra) {
    const handle = (number) => {
      const index = Math.round((number * (trace.length - 1)) / (HANDLES - 1));
      const kind = { 0: "internal", [HANDLES - 1]: "external" }[number] ?? "between";
      return h(`circle.overlay.handle.${kind}`, { cx: trace[index][0], cy: trace[index][1], "data-index": index });
    };
    const closed = trace?.length > 1;
    fill(
      this.stage.drawing,
      Object.entries(this.finding?.lines ?? {}).map(([name, line]) => h("polyline.overlay.measure", { points: pointsText(line), "data-measure": name })),
      closed && h("polyline.overlay.trace", { points: pointsText(trace) }),
      closed && [...Array(HANDLES).keys()].map(handle),
      h("polyline.marks", { points: pointsText(this.clicks) }),
      this.clicks.map(([cx, cy]) => h("circle.mark", { cx, cy })),
      extra,
    );
  }

  trace(start, event) {
    if (!event.target.dataset.index) return null;
    const [before, index] = [this.finding.trace, Number(event.target.dataset.index)];
    const reach = before.length / (event.target.matches(".between") ? HANDLES - 1 : 2);
    const limit = (value, axis) => Math.min(Math.max(value, 0), this.finding.size[axis] - 1);
    let after = null;
    return {
      move: (point) => {
        after = before.map((old, other) => {
          const pull = (1 + Math.cos(Math.PI * Math.min(Math.abs(other - index) / reach, 1))) / 2;
          // An os carries its end of the canal evenly; a smooth fall-off would bunch the points up behind it.
          const share = event.target.matches(".between") ? pull : Math.max(1 - Math.abs(other - index) / (2 * reach - 1), 0);
          return old.map((value, axis) => limit(value + share * (point[axis] - start[axis]), axis));
        });
        this.draw(after);
      },
      end: () => after && this.edit({ trace: after }),
    };
  }

  paint(start) {
    const stroke = { value: Number(this.brush.value), radius: Number(this.radius.value), points: [start] };
    const move = (point) => {
      stroke.points.push(point);
      this.draw(undefined, h(`polyline.stroke.class${stroke.value}`, { points: pointsText(stroke.points), "stroke-width": 2 * stroke.radius }));
    };
    move(start);
    return { move, end: () => this.edit({ strokes: [stroke] }) };
  }

  scale(point) {
    this.clicks = [...this.clicks.slice(0, this.clicks.length % 2), point];
    this.draw();
    return { end: () => this.clicks.length === 2 && this.millimetres.focus() };
  }

  hand(point) {
    this.clicks.push(point);
    this.draw();
    return {};
  }

  // The clicks of a trace by hand, if they are enough to be one.
  get drawnTrace() {
    return this.tool === "hand" && this.clicks.length >= 2 ? this.clicks : null;
  }

  // What the reviewer must finish before leaving this image, if anything.
  get unfinished() {
    if (this.stage.dragging) return "Let go of the mouse button first.";
    if (!this.clicks.length) return null;
    return `Finish with ${this.tool === "scale" ? "Set scale" : "Done"} first, or press Esc to drop your marks.`;
  }

  async finish() {
    if (!["scale", "hand"].includes(this.tool)) return;
    if (this.clicks.length < 2) throw new Error(TOOLS[this.tool][1]);
    const ruler = { ends: this.clicks, mm: Number(this.millimetres.value) };
    const saved = await this.edit(this.tool === "hand" ? { trace: this.clicks } : { ruler });
    if (saved) this.choose("trace");
  }
}
