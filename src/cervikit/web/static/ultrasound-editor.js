// An ultrasound image with its mask and trace, and the tools that correct them.
import { choiceButtons, fill, h, select } from "./dom.js";
import { onKeys } from "./page.js";
import { Stage } from "./stage.js";
import * as drawing from "./ultrasound-drawing.js";
import { Picture } from "./ultrasound-picture.js";
import { ScaleForm } from "./ultrasound-scale.js";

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

export class Editor {
  #actions;
  #offeredTools;
  #image = null;
  #tool = "trace";
  #clicks = []; // the points marked so far with Scale or By hand
  #undoneClicks = [];
  #draft = null; // `{ trace }` or `{ stroke }`, from a gesture's first move until its save is answered
  #wantedOriginalBeforeScale = false;

  #picture = new Picture();
  #stage = new Stage(this.#picture.layers, (point, event) => this.#startGesture(point, event));
  #scaleForm;
  #toolButtons = h("div.group");
  #hint = h("div.hint");
  #overlaySwitch = h("input", { type: "checkbox", checked: true, onchange: () => this.#switchOverlay() });
  #brushClass = select(MASK_CLASSES, { "aria-label": "Class" });
  #brushRadius = h("input", { type: "range", min: 1, max: 40, value: 8, "aria-label": "Brush size" });

  /**
   * `actions.save(edit)` gets each finished edit, as the review route takes it, and `actions.setScale(ruler, scope)`
   * each ruler. Both resolve to whether it was saved. `extraControls` go in the bar.
   */
  constructor({ isBlind, isUpload }, actions, extraControls) {
    this.#actions = actions;
    this.#offeredTools = Object.keys(TOOLS).filter((tool) => tool !== "paint" || !isBlind);
    this.#scaleForm = new ScaleForm(isUpload && !isBlind, () => this.#saveClicks());
    const switches = [h("label.row", {}, this.#overlaySwitch, "Overlay"), this.#picture.controls];
    const bar = h("div.bar", {}, this.#toolButtons, extraControls, switches, this.#stage.zoomButtons());
    this.elements = [bar, this.#hint, this.#stage.element, this.#picture.footer];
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
    onKeys(signal, { o: () => this.#overlaySwitch.click(), ...this.#stage.zoomKeys() });
    // Not among those, since they must also work while a box or a button has the focus.
    const finishOrDrop = (event) => {
      if (event.key === "Escape" && !document.querySelector("dialog:modal")) {
        this.#dropGesture();
        this.chooseUsualTool();
      } else if (event.key === "Enter" && this.#tool === "hand" && this.#clicks.length > 0) {
        event.preventDefault();
        this.#saveClicks();
      }
    };
    addEventListener("keydown", finishOrDrop, { signal });
  }

  /** Trace, or By hand where there is no trace to drag. */
  chooseUsualTool() {
    const finding = this.#image?.finding;
    this.#chooseTool(finding && !finding.trace ? "hand" : "trace");
  }

  /** Take back the last mark that is not saved yet. Returns whether there was one. */
  undoMark() {
    return this.#moveMark(this.#clicks, this.#undoneClicks);
  }

  redoMark() {
    return this.#moveMark(this.#undoneClicks, this.#clicks);
  }

  /** `path` is the image's, in the API. Without a picture, the stage is empty. */
  show(slide, path) {
    const { image } = slide;
    const isAnother = image.key !== this.#image?.key;
    this.#image = image;
    this.#stage.sheet.hidden = !image.finding;
    this.#picture.show(slide, path, drawing.otherTraces(image).length > 0);
    if (image.finding) {
      this.#stage.setSize(image.finding.size, image.finding.pixel_aspect ?? 1);
    }
    if (isAnother) {
      // A gesture belongs to the picture on which it began.
      this.#dropGesture();
      this.#dropMarks();
    }
    this.#draw();
  }

  /** `tool` is one of TOOLS. Any marks are dropped. */
  #chooseTool(tool) {
    // The depth ticks, which give a known distance, are only in the original.
    if (tool === "scale" && this.#tool !== "scale") {
      this.#wantedOriginalBeforeScale = this.#picture.wantsOriginal;
      this.#picture.showOriginal(true);
    } else if (tool !== "scale" && this.#tool === "scale") {
      this.#picture.showOriginal(this.#wantedOriginalBeforeScale);
    }
    this.#tool = tool;
    this.#dropMarks();
    this.#scaleForm.reset(this.#image.frames.length > 1);
    const choices = this.#offeredTools.map((name) => [name, TOOLS[name].label]);
    const buttons = choiceButtons(choices, tool, (name) => this.#chooseTool(name));
    fill(this.#toolButtons, buttons);
    fill(this.#hint, this.#toolControls(), h("span.soft", {}, TOOLS[tool].hint));
    this.#stage.element.dataset.tool = tool;
    this.#draw();
  }

  #dropGesture() {
    this.#stage.cancelGesture();
    this.#draft = null;
  }

  #dropMarks() {
    this.#clicks = [];
    this.#undoneClicks = [];
  }

  #moveMark(from, to) {
    if (from.length === 0) {
      return false;
    }
    to.push(from.pop());
    this.#draw();
    return true;
  }

  get #doneLabel() {
    return this.#tool === "scale" ? "Set scale" : "Done";
  }

  #toolControls() {
    const done = h("button.main", { onclick: () => this.#saveClicks() }, this.#doneLabel);
    const controls = {
      trace: [],
      paint: [this.#brushClass, this.#brushRadius],
      scale: [this.#scaleForm.elements, done],
      hand: [done],
    };
    return controls[this.#tool];
  }

  #switchOverlay() {
    this.#stage.element.classList.toggle("bare", !this.#overlaySwitch.checked);
  }

  get #shownTrace() {
    return this.#draft?.trace ?? this.#image.finding?.trace;
  }

  #showDraft(draft) {
    this.#draft = draft;
    this.#draw();
  }

  async #saveDraft(edit) {
    const draft = this.#draft;
    await this.#actions.save(edit);
    if (this.#draft === draft) {
      this.#showDraft(null);
    }
  }

  #draw() {
    const image = this.#image;
    const trace = this.#shownTrace;
    const stroke = this.#draft?.stroke;
    fill(
      this.#stage.drawing,
      image.finding && [drawing.measureLines(image.finding), drawing.otherTraces(image), drawing.calipers(image)],
      trace?.length > 1 && drawing.traceWithHandles(trace),
      drawing.marks(this.#clicks),
      stroke && drawing.brushStroke(stroke),
    );
  }

  // Each tool answers a press with a gesture, as the stage takes it.

  #startGesture(point, event) {
    if (!this.#image.finding) {
      return null;
    }
    const tools = {
      trace: () => this.#dragHandle(point, event.target),
      paint: () => this.#paint(point),
      scale: () => this.#markRulerEnd(point),
      hand: () => this.#mark(point),
    };
    return tools[this.#tool]();
  }

  #dragHandle([startX, startY], handle) {
    if (!handle.matches(".handle")) {
      return null;
    }
    const original = this.#shownTrace;
    let dragged = null;
    return {
      move: ([x, y]) => {
        const moved = drawing.draggedTrace(original, handle, [x - startX, y - startY]);
        dragged = moved.map((point) => this.#stage.inside(point));
        this.#showDraft({ trace: dragged });
      },
      end: () => {
        if (dragged) {
          this.#saveDraft({ trace: dragged });
        }
      },
    };
  }

  #paint(start) {
    const stroke = { value: Number(this.#brushClass.value), radius: Number(this.#brushRadius.value), points: [start] };
    const move = (point) => {
      stroke.points.push(point);
      this.#showDraft({ stroke });
    };
    move(start); // a line needs two points, even to show as a dot
    return { move, end: () => this.#saveDraft({ strokes: [stroke] }) };
  }

  /** A third click starts the ruler again. */
  #markRulerEnd(point) {
    if (this.#clicks.length === 2) {
      this.#dropMarks();
    }
    this.#mark(point);
    const end = () => {
      if (this.#clicks.length === 2) {
        this.#scaleForm.focus();
      }
    };
    return { end };
  }

  #mark(point) {
    this.#clicks.push(point);
    this.#undoneClicks = [];
    this.#draw();
    return {}; // a gesture all the same, so that a slip of the mouse does not pan
  }

  /** Save what was marked with Scale or By hand. */
  async #saveClicks() {
    if (this.#clicks.length < 2) {
      throw new Error(TOOLS[this.#tool].hint);
    }
    const { key } = this.#image;
    const saved = await (this.#tool === "scale" ? this.#saveRuler() : this.#actions.save({ trace: [...this.#clicks] }));
    if (saved && key === this.#image.key) {
      this.chooseUsualTool();
    }
  }

  async #saveRuler() {
    const form = this.#scaleForm;
    try {
      return await this.#actions.setScale({ ends: [...this.#clicks], mm: form.millimetres }, form.scope);
    } finally {
      form.focus(); // so that a refused distance is typed over
    }
  }
}
