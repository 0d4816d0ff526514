// Doing one thing at a time.
import { showError } from "./page.js";

/** Runs actions one after another, in the order in which the reader asked for them. */
export class Queue {
  #last = Promise.resolve(true);
  #waiting = 0;

  get isBusy() {
    return this.#waiting > 0;
  }

  /** Resolves when all that is queued now has been done. */
  get drained() {
    return this.#last;
  }

  /** Resolves to whether the action succeeded. If it did not, the user is shown why, and the queue goes on. */
  add(action) {
    this.#waiting += 1;
    this.#last = this.#last.then(() => this.#succeeds(action));
    return this.#last;
  }

  async #succeeds(action) {
    try {
      await action();
      return true;
    } catch (error) {
      showError(error.message);
      return false;
    } finally {
      this.#waiting -= 1;
    }
  }
}
