// The ultrasound view. It joins the work list, the editor, the cine's slider and the panel, and moves between images.
//
// An "image" is the server's description of one still or frame: its `key`, its `automatic` result, its `finding` as
// it now stands (null if there is no picture), its file's `entry` in the work list, and a cine's `frames`.
import { address, download } from "./api.js";
import { button, h } from "./dom.js";
import { onKeys, showError } from "./page.js";
import { CineSlider } from "./ultrasound-cine.js";
import { Editor } from "./ultrasound-editor.js";
import { WorkList } from "./ultrasound-list.js";
import { ResultPanel } from "./ultrasound-panel.js";
import { RequestQueue, Reviews } from "./ultrasound-saving.js";
import { passedOver } from "./uploads.js";

const VERDICT_DROPPED = "Another image was still loading, so that verdict was not saved. Look at this one first.";

export async function ultrasoundView(run, signal) {
  const view = new UltrasoundView(run);
  await view.open();
  view.listenToKeys(signal);
  return view.element;
}

class UltrasoundView {
  #path; // the run's, in the API
  #image = null; // the one on the screen
  #wantedFrame = 0;
  #queue = new RequestQueue();
  #reviews;
  #list;
  #editor = new Editor((edit) => this.#saveInTurn(edit));
  #cine = new CineSlider((index) => this.#showFrame(index));
  #panel = new ResultPanel({
    accept: () => this.#accept(),
    reject: () => this.#reject(),
    rejectFrame: () => this.#rejectFrame(),
    useMasksTrace: () => this.#saveInTurn({ trace_from_mask: true }),
    backToAutomatic: () => this.#saveInTurn(null),
    downloadFiles: () => download(`${this.#imagePath}/standard.zip`, "cervix.zip"),
  });

  constructor(run) {
    this.#path = `runs/${run.id}`;
    this.#list = new WorkList(this.#path, {
      onChoose: (position) => this.#leaveFor(() => this.#goTo(position)),
      onMore: () => this.#showMore(),
    });
    this.#reviews = new Reviews(this.#path, (image) => this.#list.update(image));
    const side = h(
      "aside.side",
      {},
      this.#list.elements,
      passedOver(run),
      button("Export the table", () => download(`${this.#path}/measurements.csv`, "measurements.csv")),
      button("Export a training set", () => download(`${this.#path}/dataset.zip`, "dataset.zip")),
    );
    const middle = h("div.middle", {}, this.#editor.elements, this.#cine.element);
    this.element = h("section.desk", {}, side, middle, this.#panel.element);
  }

  /** Show the first image that has no review. */
  async open() {
    await this.#list.loadMore();
    if (this.#list.isEmpty) {
      throw new Error("There are no results in this folder yet.");
    }
    await this.#goTo(this.#list.firstUnreviewed);
  }

  listenToKeys(signal) {
    onKeys(signal, {
      a: unlessHeldDown(() => this.#accept()),
      r: unlessHeldDown(() => this.#reject()),
      arrowdown: () => this.#leaveFor(() => this.#step(1)),
      arrowup: () => this.#leaveFor(() => this.#step(-1)),
      arrowleft: () => this.#showFrame(this.#cine.index - 1),
      arrowright: () => this.#showFrame(this.#cine.index + 1),
    });
    this.#editor.listenToKeys(signal);
  }

  get #imagePath() {
    return `${this.#path}/images/${this.#image.key}`;
  }

  #draw() {
    const image = this.#image;
    const picture = address(`${this.#imagePath}/picture.png`);
    // With the revision in its address, a changed mask is fetched again.
    const mask = address(`${this.#imagePath}/mask.png`, { revision: image.revision });
    this.#list.draw();
    this.#editor.show(image.finding, picture, mask);
    this.#panel.show(image, this.#reviews.problems);
    this.#cine.show(image);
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
      this.#queue.add(move);
    }
  }

  #step(by) {
    return this.#goTo(this.#list.position + by);
  }

  async #goTo(wantedPosition) {
    const position = await this.#list.loadUpTo(wantedPosition);
    let image = await this.#reviews.read(this.#list.keyAt(position));
    // Another tab may have chosen another frame of this cine since the list was read.
    if (image.entry.key !== image.key) {
      image = await this.#reviews.read(image.entry.key);
    }
    this.#image = image;
    this.#list.position = position;
    const needsTrace = image.finding && !image.finding.trace;
    this.#editor.chooseTool(needsTrace ? "hand" : "trace");
    this.#draw();
  }

  /** A dragged slider asks for many frames, of which only the last is fetched. */
  #showFrame(index) {
    if (!this.#mayLeave()) {
      return;
    }
    this.#wantedFrame = index;
    this.#queue.add(async () => {
      const frame = this.#image.frames[index];
      if (frame && index === this.#wantedFrame) {
        this.#image = await this.#reviews.read(frame.key);
        this.#draw();
      }
    });
  }

  async #showMore() {
    await this.#queue.add(() => this.#list.loadMore());
    this.#draw();
  }

  // Reviewing

  /**
   * Queue an edit, or null to go back to the automatic result. Resolves to whether it was saved.
   *
   * It is for the image that is on the screen now, whatever is there when its turn comes.
   */
  #saveInTurn(edit) {
    const { key } = this.#image;
    return this.#queue.add(() => this.#save(key, edit));
  }

  async #save(key, edit) {
    const { image, error } = await this.#reviews.save(key, edit);
    if (image?.key === this.#image.key) {
      this.#image = image;
    }
    this.#draw();
    if (error) {
      throw error;
    }
  }

  /** A trace that is drawn but not yet saved is what the reviewer sees, and so what they accept. */
  #accept() {
    const trace = this.#editor.drawnTrace;
    if (this.#image.finding && (trace || this.#mayLeave())) {
      this.#decide({ verdict: "accepted", trace });
    }
  }

  #reject() {
    if (this.#image.finding && this.#mayLeave()) {
      this.#decide({ verdict: "rejected", whole_cine: this.#image.frames.length > 1 });
    }
  }

  /** Save a verdict on the image that is on the screen, and go on to the next. */
  #decide(edit) {
    const { key } = this.#image;
    this.#queue.add(async () => {
      // A key pressed too early must judge neither the image that was left nor one that nobody has seen.
      if (key !== this.#image.key) {
        throw new Error(VERDICT_DROPPED);
      }
      await this.#save(key, edit);
      await this.#step(1);
    });
  }

  /** Leave one frame out, and show the frame that now gives the cine's length. */
  async #rejectFrame() {
    if (!this.#mayLeave()) {
      return;
    }
    const saved = await this.#saveInTurn({ verdict: "rejected" });
    if (saved) {
      this.#queue.add(() => this.#goTo(this.#list.position));
    }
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
