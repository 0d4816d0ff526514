// The tools that draw a region, or correct the cervix, the lesions or the os.
import { button, choiceButtons, fill, h } from "./dom.js";
import { pointsText } from "./stage.js";

const MAX_CLICK_TRAVEL = 6; // screen pixels; a longer drag is an outline
const REGION = "region";
const OS = "os";
// By the names that the server has for a stroke's tool.
const TOOLS = {
  [REGION]: { text: "Region", hint: "Click a spot, or drag around an area, to add its curve to the plot." },
  "add to cervix": { text: "Add to cervix", hint: "Drag around tissue that belongs to the cervix." },
  "cut from cervix": { text: "Cut from cervix", hint: "Drag around what is not cervix." },
  "add lesion": { text: "Add lesion", hint: "Drag around a lesion. It joins any that it overlaps." },
  "erase lesion": { text: "Erase lesion", hint: "Click a lesion to erase it, or drag around a part of it." },
  [OS]: { text: "Os", hint: "Click the centre of the os." },
};

export class Tools {
  #onChoose;
  #open = null;
  #tool = REGION;
  #buttons = h("div.group", { role: "group", "aria-label": "Tool" });
  #undo = button("Undo", () => this.#open.undo());
  #redo = button("Redo", () => this.#open.redo());
  historyButtons = h("div.group", {}, this.#undo, this.#redo);
  savingLabel = h("span.picture-label", { id: "saving", role: "status" });
  element = h("div.tools", {}, this.#buttons);

  constructor(onChoose) {
    this.#onChoose = onChoose;
    this.#undo.title = "Ctrl+Z";
    this.#redo.title = "Ctrl+Shift+Z or Ctrl+Y";
  }

  get drawsRegions() {
    return this.#tool === REGION;
  }

  /** What the chosen tool does, or nothing if the sequence has no use for it. */
  get hint() {
    return this.#offers(this.#tool) ? TOOLS[this.#tool].hint : "";
  }

  /** `open` is an OpenSequence. */
  show(open) {
    const isOther = open !== this.#open;
    this.#open = open;
    if (isOther) {
      this.#tool = this.#offers(this.#tool) ? this.#tool : REGION;
    }
    this.#drawButtons();
    // Not `disabled`, which would take the focus from a button that has just been used up.
    this.#undo.setAttribute("aria-disabled", !open.canUndo);
    this.#redo.setAttribute("aria-disabled", !open.canRedo);
    fill(this.savingLabel, open.isSaving && "Saving…");
  }

  /** The stage's gesture for a press at `start`, if the tool has one. `frame` is the one shown, or null for a map. */
  gesture(start, stage, frame) {
    const open = this.#open;
    const tool = this.#tool;
    if (!this.#offers(tool)) {
      return null;
    }
    if (tool === OS) {
      return { end: () => open.setOs(start) };
    }
    return lasso(start, stage, (points) =>
      tool === REGION ? open.addRegion(points, frame) : open.addStroke(tool, points),
    );
  }

  #offers(tool) {
    const { chart, not_correctable: notCorrectable } = this.#open.sequence;
    return tool === REGION ? Boolean(chart) : !notCorrectable;
  }

  #drawButtons() {
    const offered = Object.keys(TOOLS).filter((tool) => this.#offers(tool));
    const shown = JSON.stringify([offered, this.#tool]);
    if (this.#buttons.dataset.shown !== shown) {
      this.#buttons.dataset.shown = shown;
      const choices = offered.map((tool) => [tool, TOOLS[tool].text]);
      fill(
        this.#buttons,
        choiceButtons(choices, this.#tool, (tool) => this.#choose(tool)),
      );
    }
    this.element.hidden = offered.length === 0;
    this.historyButtons.hidden = offered.length === 0;
  }

  #choose(tool) {
    this.#tool = tool;
    this.#drawButtons();
    this.#onChoose();
  }
}

/** A gesture that shows its outline until `save(points)` is done. A click gives one point. */
function lasso(start, stage, save) {
  const points = [start];
  const outline = h("polygon.stroke");
  return {
    move: (point) => {
      points.push(point);
      outline.setAttribute("points", pointsText(points));
      stage.drawing.append(outline);
    },
    end: async () => {
      const isClick = points.every((point) => stage.screenDistance(point, start) < MAX_CLICK_TRAVEL);
      try {
        await save(isClick ? [start] : points);
      } finally {
        outline.remove();
      }
    },
  };
}
