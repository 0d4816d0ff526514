// An ultrasound image with its mask and trace, and the tools that correct them.
//
// A trace is a list of points along the canal, from the internal to the external os.
import { choiceButtons, fill, h, select } from "./dom.js";
import { onKeys } from "./page.js";
import { pointsText, Stage } from "./stage.js";

const TOOLS = {
  trace: { label: "Trace", hint: "Drag the yellow internal os, the red external os, or a point between them." },
  paint: { label: "Paint", hint: "Paint the mask. The canal is traced again, unless you drew it. Shift-drag pans." },
  scale: { label: "Scale", hint: "Click both ends of a known distance, and give it in millimetres." },
  hand: { label: "By hand", hint: "Click the internal os, along the canal, and the external os; then Done or Enter." },
};
const MASK_CLASSES = [
  [1, "Anterior"],
  [2, "Posterior"],
  [3, "Canal"],
  [4, "Bladder"],
  [0, "Erase"],
];
// The handles on a trace, evenly spaced along it.
const HANDLES = ["internal", "between", "between", "between", "between", "between", "external"];

export class Editor {
  #save;
  #finding = null;
  #tool = "trace";
  #clicks = []; // the points marked so far with Scale or By hand

  #picture = h("img", { alt: "Scan", draggable: "false" });
  #mask = h("img.overlay", { alt: "", draggable: "false" });
  #stage = new Stage([this.#picture, this.#mask], (point, event) => this.#startGesture(point, event));
  #toolButtons = h("div.group");
  #hint = h("div.hint");
  #overlaySwitch = h("input", { type: "checkbox", checked: true, onchange: () => this.#switchOverlay() });
  #brushClass = select(MASK_CLASSES, { "aria-label": "Class" });
  #brushRadius = h("input", { type: "range", min: 1, max: 40, value: 8, "aria-label": "Brush size" });
  #millimetres = h("input", { type: "number", min: 0, step: "any", placeholder: "mm", "aria-label": "Distance in mm" });

  /** `save(edit)` gets each finished edit, as the review route takes it, and resolves to whether it was saved. */
  constructor(save) {
    this.#save = save;
    this.#millimetres.addEventListener("keydown", (event) => {
      if (event.key === "Enter") {
        this.#saveClicks();
      }
    });
    const overlay = h("label.row", {}, this.#overlaySwitch, "Overlay");
    const bar = h("div.bar", {}, this.#toolButtons, overlay, this.#stage.zoomButtons());
    this.elements = [bar, this.#hint, this.#stage.element];
  }

  /** The clicks of a trace by hand, if they are enough to be one and the mouse is at rest. */
  get drawnTrace() {
    const isReady = this.#tool === "hand" && this.#clicks.length >= 2 && !this.#stage.isDragging;
    return isReady ? this.#clicks : null;
  }

  /** What the reviewer must finish before leaving this image, as a sentence, or null. */
  get unfinished() {
    if (this.#stage.isDragging) {
      return "Let go of the mouse button first.";
    }
    if (this.#clicks.length > 0) {
      return `Finish with ${this.#doneLabel} first, or press Esc to drop your marks.`;
    }
    return null;
  }

  listenToKeys(signal) {
    onKeys(signal, {
      o: () => this.#overlaySwitch.click(),
      escape: () => this.chooseTool("trace"),
      ...this.#stage.zoomKeys(),
    });
    // Not among those, since Enter must still press a button that has the focus.
    const finishByHand = (event) => {
      if (event.key === "Enter" && this.#tool === "hand" && this.#clicks.length > 0) {
        this.#saveClicks();
      }
    };
    addEventListener("keydown", finishByHand, { signal });
  }

  /** `tool` is one of TOOLS. Any marks are dropped. */
  chooseTool(tool) {
    this.#tool = tool;
    this.#clicks = [];
    const choices = Object.entries(TOOLS).map(([name, { label }]) => [name, label]);
    const buttons = choiceButtons(choices, tool, (name) => this.chooseTool(name));
    fill(this.#toolButtons, buttons);
    fill(this.#hint, this.#toolControls(), h("span.soft", {}, TOOLS[tool].hint));
    this.#stage.element.dataset.tool = tool;
    this.#draw();
  }

  /** `picture` and `mask` are addresses. Without a finding, the stage is empty. */
  show(finding, picture, mask) {
    const isNewPicture = this.#picture.getAttribute("src") !== picture;
    if (isNewPicture) {
      // A gesture belongs to the picture on which it began.
      this.#stage.cancelGesture();
      this.#clicks = [];
    }
    this.#finding = finding;
    this.#stage.sheet.hidden = !finding;
    if (!finding) {
      return;
    }
    if (isNewPicture) {
      this.#picture.src = picture;
    }
    this.#mask.src = mask;
    this.#stage.setSize(finding.size, finding.pixel_aspect ?? 1);
    this.#draw();
  }

  get #doneLabel() {
    return this.#tool === "scale" ? "Set scale" : "Done";
  }

  #toolControls() {
    const done = h("button.main", { onclick: () => this.#saveClicks() }, this.#doneLabel);
    const controls = {
      trace: [],
      paint: [this.#brushClass, this.#brushRadius],
      scale: [this.#millimetres, done],
      hand: [done],
    };
    return controls[this.#tool];
  }

  #switchOverlay() {
    this.#stage.element.classList.toggle("bare", !this.#overlaySwitch.checked);
  }

  /** A gesture under way passes the `trace` that it has dragged, or the `stroke` that it has painted. */
  #draw({ trace = this.#finding?.trace, stroke = null } = {}) {
    const lines = Object.entries(this.#finding?.lines ?? {});
    fill(
      this.#stage.drawing,
      lines.map(([name, line]) => h("polyline.overlay.measure", { points: pointsText(line), "data-measure": name })),
      trace?.length > 1 && traceWithHandles(trace),
      h("polyline.marks", { points: pointsText(this.#clicks) }),
      this.#clicks.map(([cx, cy]) => h("circle.mark", { cx, cy })),
      stroke && brushStroke(stroke),
    );
  }

  // Each tool answers a press with a gesture, as the stage takes it.

  #startGesture(point, event) {
    if (!this.#finding) {
      return null;
    }
    const tools = {
      trace: () => this.#dragHandle(point, event.target),
      paint: () => this.#paint(point),
      scale: () => this.#markRulerEnd(point),
      hand: () => this.#markCanal(point),
    };
    return tools[this.#tool]();
  }

  #dragHandle([startX, startY], handle) {
    if (!handle.matches(".handle")) {
      return null;
    }
    const original = this.#finding.trace;
    const handleIndex = Number(handle.dataset.index);
    const shareOfDrag = handle.matches(".between") ? shareNearHandle : shareFromOs;
    let dragged = null;
    return {
      move: ([pointerX, pointerY]) => {
        dragged = original.map(([x, y], index) => {
          const share = shareOfDrag(Math.abs(index - handleIndex), original.length);
          return this.#stage.inside([x + share * (pointerX - startX), y + share * (pointerY - startY)]);
        });
        this.#draw({ trace: dragged });
      },
      end: () => {
        if (dragged) {
          this.#save({ trace: dragged });
        }
      },
    };
  }

  #paint(start) {
    const stroke = { value: Number(this.#brushClass.value), radius: Number(this.#brushRadius.value), points: [start] };
    const move = (point) => {
      stroke.points.push(point);
      this.#draw({ stroke });
    };
    move(start); // a line needs two points, even to show as a dot
    return { move, end: () => this.#save({ strokes: [stroke] }) };
  }

  /** A third click starts the ruler again. */
  #markRulerEnd(point) {
    if (this.#clicks.length === 2) {
      this.#clicks = [];
    }
    this.#clicks.push(point);
    this.#draw();
    const end = () => {
      if (this.#clicks.length === 2) {
        this.#millimetres.focus();
      }
    };
    return { end };
  }

  #markCanal(point) {
    this.#clicks.push(point);
    this.#draw();
    return {}; // a gesture all the same, so that a slip of the mouse does not pan
  }

  /** Save what was marked with Scale or By hand. */
  async #saveClicks() {
    if (this.#clicks.length < 2) {
      throw new Error(TOOLS[this.#tool].hint);
    }
    const ruler = { ends: this.#clicks, mm: Number(this.#millimetres.value) };
    const saved = await this.#save(this.#tool === "scale" ? { ruler } : { trace: this.#clicks });
    if (saved) {
      this.chooseTool("trace");
    }
  }
}

function traceWithHandles(trace) {
  const handles = HANDLES.map((kind, number) => {
    const index = Math.round((number * (trace.length - 1)) / (HANDLES.length - 1));
    const [cx, cy] = trace[index];
    return h(`circle.overlay.handle.${kind}`, { cx, cy, "data-index": index });
  });
  return [h("polyline.overlay.trace", { points: pointsText(trace) }), handles];
}

function brushStroke({ value, radius, points }) {
  return h(`polyline.stroke.class${value}`, { points: pointsText(points), "stroke-width": 2 * radius });
}

// How much of a handle's drag, from 1 down to 0, reaches a point that lies `distance` points along the trace from it.

/** A handle between the ora makes a smooth bump, which ends at its neighbours. */
function shareNearHandle(distance, pointCount) {
  const reach = pointCount / (HANDLES.length - 1);
  return (1 + Math.cos(Math.PI * Math.min(distance / reach, 1))) / 2;
}

/** An os stretches the whole canal evenly. A smooth fall-off would bunch the points up behind it. */
function shareFromOs(distance, pointCount) {
  return 1 - distance / (pointCount - 1);
}
