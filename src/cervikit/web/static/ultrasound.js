// The ultrasound view. It joins the work list, the editor, the cine's slider and the panel, and moves between images.
//
// Saves and moves have a queue each, so the next image need not wait while a large folder's tables are written.
// ultrasound-loading.js says what an "image" and a "slide" are.
import { api, download } from "./api.js";
import { button, h } from "./dom.js";
import { startJob } from "./jobs.js";
import { IS_BLIND, onKeys, showError } from "./page.js";
import { runMenu } from "./run-menu.js";
import { CineSlider } from "./ultrasound-cine.js";
import { Editor } from "./ultrasound-editor.js";
import { offerTrainingSet } from "./ultrasound-export.js";
import { WorkList } from "./ultrasound-list.js";
import { Slides, takeVisit } from "./ultrasound-loading.js";
import { ResultPanel } from "./ultrasound-panel.js";
import { Queue } from "./ultrasound-queue.js";
import { changes, Reviews } from "./ultrasound-saving.js";

const LOADED_AHEAD = [1, 2, 3]; // places on in the list
const VERDICT_DROPPED = "Another image was still loading, so that verdict was not saved. Look at this one first.";
const AFTER_FAILED_EDIT = "Your last change was not saved, and so neither was the verdict. Look at the image again.";
const CONFIRM_START_AGAIN =
  "Discard all your corrections of this image, and any scale that you set? Undo brings them back.";
const SCALE_IS_SHARED =
  " Other readings are measured at your scale too, so it goes only when nothing else is left to discard.";

export async function ultrasoundView(run, signal) {
  const view = new UltrasoundView(run, IS_BLIND);
  await view.open();
  view.listen(signal);
  return view.element;
}

class UltrasoundView {
  #run;
  #path; // the run's, in the API
  #slide = null; // the one on the screen
  #wantedFrame = 0;
  #moves = new Queue();
  #saves = new Queue();
  #failedSaves = new Map(); // how many there have been, by an image's key
  #slides;
  #reviews;
  #list;
  #editor;
  #panel;
  #cine = new CineSlider((index) => this.#showFrame(index));
  #undoButton = h("button", { title: "Ctrl+Z", onclick: () => this.#undo() }, "Undo");
  #redoButton = h("button", { title: "Ctrl+Y", onclick: () => this.#redo() }, "Redo");

  constructor(run, isBlind) {
    this.#run = run;
    this.#path = `runs/${run.id}`;
    this.#slides = new Slides(this.#path);
    this.#reviews = new Reviews(this.#slides);
    this.#list = new WorkList(isBlind, (entry) => this.#leaveFor(() => this.#goTo(entry)));
    this.#editor = new Editor(
      { isBlind, isUpload: run.uploaded },
      { save: (edit) => this.#save(changes.edit(edit)), setScale: (ruler, scope) => this.#setScale(ruler, scope) },
      h("div.group", {}, this.#undoButton, this.#redoButton),
    );
    this.#panel = new ResultPanel(isBlind, {
      accept: () => this.#accept(),
      reject: () => this.#reject(),
      rejectFrame: () => this.#rejectFrame(),
      useMasksTrace: () => this.#save(changes.edit({ trace_from_mask: true })),
      startAgain: () => this.#startAgain(),
      removeCineScale: () => this.#save(changes.cineScale(null)),
      settle: (settlement) => this.#mayLeave() && this.#save(changes.settle(settlement, this.#image.readings_revision)),
      withdrawSettlement: () => this.#save(changes.withdrawSettlement(this.#image.readings_revision)),
      downloadFiles: () => this.#afterSaves(() => download(`${this.#slides.pathOf(this.#handedOnKey)}/standard.zip`)),
    });
    const side = h("aside.side", { "aria-label": "Work list" }, this.#list.elements, !isBlind && this.#exports());
    const middle = h("div.middle", {}, this.#editor.elements, this.#cine.element);
    this.element = h("section.desk.ultrasound", {}, side, middle, this.#panel.element);
  }

  /** Show the first image that has no verdict. */
  async open() {
    await this.#list.load(this.#path);
    const first = this.#list.firstUnreviewed;
    if (!first) {
      throw new Error("There are no results in this folder yet.");
    }
    await this.#goTo(first);
    // The list can scroll to its entry only once it is on the page.
    requestAnimationFrame(() => this.element.querySelector(".work .on")?.scrollIntoView({ block: "center" }));
  }

  listen(signal) {
    onKeys(signal, {
      a: unlessHeldDown(() => this.#accept()),
      r: unlessHeldDown(() => this.#reject()),
      arrowdown: () => this.#leaveFor(() => this.#goTo(this.#list.neighbour(1))),
      arrowup: () => this.#leaveFor(() => this.#goTo(this.#list.neighbour(-1))),
      arrowleft: () => this.#showFrame(this.#cine.index - 1),
      arrowright: () => this.#showFrame(this.#cine.index + 1),
      "ctrl+z": () => this.#undo(),
      "ctrl+y": () => this.#redo(),
      "ctrl+shift+z": () => this.#redo(),
    });
    this.#editor.listenToKeys(signal);
    addEventListener("beforeunload", (event) => this.#saves.isBusy && event.preventDefault(), { signal });
  }

  get #image() {
    return this.#slide.image;
  }

  /** Where another reader's result is final, that of her frame is handed on. */
  get #handedOnKey() {
    const isOwnResult = this.#image.readings.every((reading) => !reading.is_final || reading.is_own);
    return isOwnResult ? this.#image.key : this.#image.final.key;
  }

  #exports() {
    return [
      button("Export the table", () => this.#afterSaves(() => download(`${this.#path}/measurements.csv`))),
      button("Export a training set", () => this.#afterSaves(() => offerTrainingSet(this.#path))),
      runMenu(this.#run),
    ];
  }

  async #afterSaves(action) {
    await this.#saves.drained;
    await action();
  }

  #show(slide) {
    const isAnotherFile = slide.image.entry.file !== this.#slide?.image.entry.file;
    this.#slide = slide;
    this.#reviews.noteSeen(slide.image);
    this.#list.update(slide.image);
    this.#draw();
    if (isAnotherFile) {
      this.#editor.chooseUsualTool();
    }
  }

  #draw() {
    const image = this.#image;
    this.#list.show(image.entry.file);
    this.#editor.show(this.#slide, this.#slides.pathOf(image.key));
    this.#panel.show(image, this.#reviews.problems);
    this.#cine.show(image);
    this.#undoButton.classList.toggle("idle", !this.#reviews.history.canUndo);
    this.#redoButton.classList.toggle("idle", !this.#reviews.history.canRedo);
    this.#slides.loadAhead(LOADED_AHEAD.map((places) => this.#list.neighbour(places)).filter(Boolean));
  }

  // Moving between images

  /** Whether the reviewer has no half-made edit on this image. If there is one, they are told. */
  #mayLeave() {
    const { unfinished } = this.#editor;
    if (unfinished) {
      showError(unfinished);
    }
    return !unfinished;
  }

  /** Queue a move to another image, unless an edit is half made. */
  #leaveFor(move) {
    if (this.#mayLeave()) {
      this.#moves.add(move);
    }
  }

  /** Without an entry, as past the list's end, the image stays. */
  async #goTo(entry) {
    if (!entry) {
      return;
    }
    let slide = await this.#slides.ahead(entry);
    if (!slide) {
      await this.#saves.drained;
      slide = await this.#slides.ofEntry(entry);
    }
    this.#show(slide);
  }

  /** A dragged slider asks for many frames, of which only the last is fetched. */
  #showFrame(index) {
    this.#wantedFrame = index;
    this.#leaveFor(async () => {
      await this.#saves.drained;
      const frame = this.#image.frames[index];
      if (frame && index === this.#wantedFrame) {
        this.#show(await this.#slides.ofKey(frame.key));
      }
    });
  }

  // Reviewing

  /**
   * Queue a change of the image that is on the screen now. Resolves to whether it was saved.
   *
   * If it was not, that image is shown again, wherever the reader has gone since.
   */
  async #save(change) {
    const slide = this.#slide;
    const { key } = slide.image;
    const failedBefore = this.#failedSaves.get(key) ?? 0;
    const saved = await this.#saves.add(async () => {
      const failed = this.#failedSaves.get(key) ?? 0;
      if (change.body?.verdict && failed > failedBefore) {
        throw new Error(AFTER_FAILED_EDIT);
      }
      const { image, error } = await this.#reviews.save(key, change);
      this.#failedSaves.set(key, error ? failed + 1 : failed);
      await this.#takeIn(image);
      if (error) {
        throw error;
      }
    });
    if (!saved) {
      await this.#moves.add(() => this.#comeBackTo(slide));
    }
    return saved;
  }

  async #comeBackTo(slide) {
    if (this.#image.key !== slide.image.key) {
      this.#show(await this.#slides.ofKey(slide.image.key).catch(() => slide));
    }
  }

  /** Show what a save has changed: in the list, and in the image on the screen, which may be another by now. */
  async #takeIn(saved) {
    if (saved) {
      this.#list.update(saved);
      this.#slides.update(saved);
      takeVisit(this.#image, saved);
      const before = this.#slide;
      const after = await this.#refreshed(before, saved);
      if (this.#slide === before) {
        this.#slide = after;
        this.#reviews.noteSeen(after.image);
      }
    }
    this.#draw();
  }

  #refreshed(slide, saved) {
    if (slide.image.key === saved.key) {
      return this.#slides.of(saved, slide);
    }
    const sharesReview = [saved.entry, ...saved.copies].some(({ file }) => file === slide.image.entry.file);
    return sharesReview ? this.#slides.ofKey(slide.image.key) : slide;
  }

  /** A trace that is drawn but not yet saved is what the reviewer sees, and so what they accept. */
  #accept() {
    const trace = this.#editor.drawnTrace;
    const { finding } = this.#image;
    if (finding && (trace || this.#mayLeave())) {
      const mayBeRefused = Boolean(trace) || !finding.trace;
      this.#decide({ verdict: "accepted", trace: trace && [...trace] }, mayBeRefused);
    }
  }

  #reject() {
    if (this.#image.finding && this.#mayLeave()) {
      this.#decide({ verdict: "rejected", whole_cine: this.#image.frames.length > 1 }, false);
    }
  }

  /** Save a verdict on the image that is on the screen, and go on to the next that needs one. */
  #decide(edit, mayBeRefused) {
    // A key pressed too early must judge neither the image that was left nor one that nobody has seen.
    if (this.#moves.isBusy) {
      showError(VERDICT_DROPPED);
      return;
    }
    const neighbour = this.#list.neighbour(1);
    const next = neighbour?.to_review || !this.#list.current.to_review ? neighbour : null;
    this.#save(changes.edit(edit));
    const stored = this.#saves.drained;
    this.#moves.add(async () => {
      const mustWait = mayBeRefused || !next || !this.#slides.ahead(next);
      if (mustWait && !(await stored)) {
        return;
      }
      this.#editor.chooseUsualTool();
      await this.#goTo(next);
    });
  }

  /** Leave one frame out, and show the frame that now gives the cine's length. */
  async #rejectFrame() {
    if (this.#mayLeave() && (await this.#save(changes.edit({ verdict: "rejected" })))) {
      this.#moves.add(() => this.#goTo(this.#list.current));
    }
  }

  async #startAgain() {
    const { finding, readings } = this.#image;
    const sharesScale = finding.scale_source === "reviewer" && readings?.length > 1;
    const isWanted = !finding.corrected || confirm(CONFIRM_START_AGAIN + (sharesScale ? SCALE_IS_SHARED : ""));
    if (isWanted && (await this.#save(changes.backToAutomatic()))) {
      this.#editor.chooseUsualTool();
    }
  }

  /** `scope` is as in ultrasound-scale.js. An upload gets its scale by being measured again. */
  async #setScale(ruler, scope) {
    if (scope === "image" || scope === "cine") {
      return this.#save(scope === "cine" ? changes.cineScale(ruler) : changes.edit({ ruler }));
    }
    await this.#saves.drained;
    const scale = await api(`${this.#slides.pathOf(this.#image.key)}/ruler`, { json: ruler });
    const mmPerPixel = Number(scale.mm_per_pixel.toPrecision(5));
    const files = scope === "upload" ? "every file, even one with a scale of its own" : "every file without a scale";
    const question = `Measure again with ${mmPerPixel} mm per pixel for ${files}? That is right only if all were saved at the same size, depth and zoom. Reviews are kept, with any scale set in them, and Settings changes it back.`;
    if (confirm(question)) {
      await startJob(this.#run, { ...this.#run.options, mm_per_pixel: mmPerPixel, override_scale: scope === "upload" });
    }
    return false;
  }

  #undo() {
    if (!this.#editor.undoMark()) {
      this.#travel(() => this.#reviews.history.canUndo && this.#reviews.undo(), "There is nothing to undo.");
    }
  }

  #redo() {
    if (!this.#editor.redoMark()) {
      this.#travel(() => this.#reviews.history.canRedo && this.#reviews.redo(), "There is nothing to redo.");
    }
  }

  /** Take a step in the history, and show the image that it changed. */
  #travel(step, ifNone) {
    if (!this.#mayLeave()) {
      return;
    }
    let changed = null;
    const taken = this.#saves.add(async () => {
      const { image, error } = (await step()) || { error: new Error(ifNone) };
      changed = image;
      await this.#takeIn(image);
      if (error) {
        throw error;
      }
    });
    this.#moves.add(async () => {
      await taken;
      if (changed && changed.key !== this.#image.key) {
        this.#show(await this.#slides.ofKey(changed.key));
      }
    });
  }
}

/** A key's action that is not repeated while the key is held. */
function unlessHeldDown(action) {
  return (event) => {
    if (!event.repeat) {
      action();
    }
  };
}
