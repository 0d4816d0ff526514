// The view of aligned sequences: the list of frames, the viewer with its tools, and the panel of results.
import { api } from "./api.js";
import { ResultsPanel } from "./colposcopy-panel.js";
import { OpenSequence } from "./colposcopy-saving.js";
import { Tools } from "./colposcopy-tools.js";
import { FrameViewer } from "./colposcopy-viewer.js";
import { badge, button, fill, h, labelled, select } from "./dom.js";
import { startJob } from "./jobs.js";
import { clamp, fixed } from "./numbers.js";
import { onKeys } from "./page.js";
import { runMenu } from "./run-menu.js";

const CONFIRM_OTHER_REFERENCE =
  "Corrections and regions belong to the reference that they were drawn on. They will be kept, but not used until " +
  "that frame is the reference again. Align to this frame?";

export async function colposcopyView(run, signal) {
  const sequences = await api(`runs/${run.id}/sequences`);
  if (sequences.length === 0) {
    throw new Error("There are no results in this folder yet.");
  }
  // A reload comes back to the sequence that was open.
  const last = sequences.find(({ key }) => key === sessionStorage.getItem(run.id)) ?? sequences[0];
  const view = new ColposcopyView(run, sequences, last.key);
  await view.open(last.key);
  onKeys(signal, view.keys());
  addEventListener("beforeunload", (event) => view.isSaving && event.preventDefault(), { signal });
  return view.element;
}

class ColposcopyView {
  #run;
  #open = null; // an OpenSequence
  #wantedPath = ""; // of the sequence that was asked for last
  #position = 0; // of the shown frame in the sequence
  #listedFrames = null;
  #frameList = h("ol.work.frames", { "aria-label": "Frames" });
  #asReference = button("Use as the reference", () => this.#alignToFrame());
  #tools = new Tools(() => this.#onTool());
  #viewer = new FrameViewer(this.#tools, () => this.#draw());
  #panel;

  constructor(run, sequences, firstKey) {
    this.#run = run;
    this.#panel = new ResultsPanel(run);
    const side = this.#side(sequences, firstKey);
    this.element = h("section.desk.roomy.colposcopy", {}, side, this.#viewer.element, this.#panel.element);
  }

  get isSaving() {
    return this.#open.isSaving;
  }

  /** Actions for `onKeys`. */
  keys() {
    return {
      arrowdown: () => this.#goTo(this.#position + 1),
      arrowup: () => this.#goTo(this.#position - 1),
      o: () => this.#viewer.toggleOutlines(),
      escape: () => this.#viewer.cancelStroke(),
      "ctrl+z": () => this.#open.undo(),
      "ctrl+shift+z": () => this.#open.redo(),
      "ctrl+y": () => this.#open.redo(),
      ...this.#viewer.stage.zoomKeys(),
    };
  }

  async open(key) {
    const path = `runs/${this.#run.id}/sequences/${key}`;
    this.#wantedPath = path;
    const sequence = await api(path);
    if (path === this.#wantedPath) {
      sessionStorage.setItem(this.#run.id, key);
      this.#open = new OpenSequence(path, sequence, () => this.#draw());
      this.#goTo(0);
    }
  }

  get #frame() {
    return this.#open.sequence.frames[this.#position];
  }

  #side(sequences, firstKey) {
    const choices = sequences.map(({ key, name }) => [key, name]);
    const picker = select(choices, { onchange: (event) => this.open(event.target.value) }, firstKey);
    return h(
      "aside.side",
      { "aria-label": "Sequence" },
      sequences.length > 1 && labelled("Sequence", picker),
      this.#frameList,
      this.#run.uploaded && this.#asReference,
      runMenu(this.#run),
    );
  }

  #onTool() {
    this.#panel.choose(this.#tools.drawsRegions ? "regions" : "lesions");
    this.#viewer.readyToDraw();
  }

  async #alignToFrame() {
    const { reviews, drawn } = this.#open.sequence;
    const hasWork = drawn.length > 0 || reviews.some((review) => review.corrected.length > 0);
    if (!hasWork || confirm(CONFIRM_OTHER_REFERENCE)) {
      await startJob(this.#run, { reference: this.#frame.frame });
    }
  }

  #goTo(position) {
    const hadFocus = this.#frameList.contains(document.activeElement);
    this.#position = position;
    this.#draw();
    const item = this.#frameList.children[this.#position];
    item.scrollIntoView({ block: "nearest" });
    if (hadFocus) {
      item.firstChild.focus();
    }
  }

  #draw() {
    const open = this.#open;
    this.#position = clamp(this.#position, 0, open.sequence.frames.length - 1);
    this.#drawFrameList(open.sequence.frames);
    this.#asReference.disabled = this.#frame.status === "reference";
    this.#tools.show(open);
    this.#viewer.show(open.path, open.sequence, this.#frame);
    this.#panel.show(open);
    this.#panel.setFrameIsApart(this.#viewer.isApartFromResults);
  }

  #drawFrameList(frames) {
    const listed = JSON.stringify(frames);
    if (listed !== this.#listedFrames) {
      this.#listedFrames = listed;
      const items = frames.map((frame, index) => this.#frameItem(frame, index));
      fill(this.#frameList, items);
    }
    for (const [index, item] of [...this.#frameList.children].entries()) {
      const isShown = index === this.#position;
      item.classList.toggle("on", isShown);
      item.firstChild.setAttribute("aria-current", isShown);
      // The list is one stop for Tab, and the arrows move within it.
      item.firstChild.tabIndex = isShown ? 0 : -1;
    }
  }

  #frameItem(frame, index) {
    const content = [
      h("span.name", {}, frame.file),
      h("span.soft", {}, `frame ${frame.frame}`, frame.time_s != null && `, ${fixed(frame.time_s)} s`),
      badge(frame.status),
    ];
    return h("li", {}, h("button", { onclick: () => this.#goTo(index) }, content));
  }
}
