// Reading ultrasound images and saving their reviews, in order and without overwriting anybody else's.
import { api } from "./api.js";
import { showError } from "./page.js";

const CHANGED_ELSEWHERE = 409;

/** Runs actions one after another, so that the server gets edits and moves in the order in which they were made. */
export class RequestQueue {
  #last = Promise.resolve();

  /** Resolves to whether the action succeeded. If it did not, the user is shown why, and the queue goes on. */
  add(action) {
    this.#last = this.#last.then(() => succeeds(action));
    return this.#last;
  }
}

async function succeeds(action) {
  try {
    await action();
    return true;
  } catch (error) {
    showError(error.message);
    return false;
  }
}

export class Reviews {
  /** What went wrong with the last save, as sentences. */
  problems = [];

  #runPath;
  #onImage;
  #revisions = new Map(); // by an image's key: the revision that this page last saw

  /** `onImage` is called with every image that the server sends. */
  constructor(runPath, onImage) {
    this.#runPath = runPath;
    this.#onImage = onImage;
  }

  async read(key) {
    return this.#received(await api(`${this.#runPath}/images/${key}`));
  }

  /**
   * Save an edit, or null to go back to the automatic result.
   *
   * Resolves to `{ image, error }`: the image as the server now has it, if that is known, and the error if the edit
   * was not saved. There are both where somebody else changed the image first.
   */
  async save(key, edit) {
    const revision = this.#revisions.get(key);
    const request = edit ? { json: { ...edit, revision } } : { method: "DELETE", query: { revision } };
    try {
      const image = this.#received(await api(`${this.#runPath}/images/${key}/review`, request));
      this.problems = image.problems.map((problem) => `The review is saved, but ${problem}.`);
      return { image, error: null };
    } catch (error) {
      this.problems = [`Not saved: ${error.message}`];
      // If this fails too, it is still the lost edit that the reviewer must hear of.
      const image = error.status === CHANGED_ELSEWHERE ? await this.read(key).catch(() => null) : null;
      return { image, error };
    }
  }

  #received(image) {
    this.#revisions.set(image.key, image.revision);
    this.#onImage(image);
    return image;
  }
}
