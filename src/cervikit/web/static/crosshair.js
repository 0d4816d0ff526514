// A pointer for those who have only a keyboard. It sends the events that a mouse would, so every tool works with it.
import { h } from "./dom.js";
import { clamp } from "./numbers.js";

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEP = 10; // screen pixels
const FINE_STEP = 1;
const HELP = "Arrows move the crosshair, finely with Shift. Space clicks, or takes hold and lets go.";

export class Crosshair {
  #area;
  #isHolding;
  #position = null; // within the area, in screen pixels
  #mark = h("div.crosshair", { hidden: true });
  #help = h("p.crosshair-help", { hidden: true }, HELP);

  /** It appears when the keyboard brings the focus to `area`. `isHolding()` says whether a press began a drag. */
  constructor(area, isHolding) {
    this.#area = area;
    this.#isHolding = isHolding;
    area.tabIndex = 0;
    area.setAttribute("role", "application");
    area.setAttribute("aria-label", `Picture. ${HELP}`);
    area.append(this.#mark, this.#help);
    area.addEventListener("focus", () => this.#show(area.matches(":focus-visible")));
    area.addEventListener("blur", () => this.#show(false));
    // After a click with the mouse, the arrows are the page's again.
    area.addEventListener("mousedown", () => this.#show(false));
    area.addEventListener("keydown", (event) => this.#onKey(event));
  }

  #show(visible) {
    this.#mark.hidden = !visible;
    this.#help.hidden = !visible;
    if (visible) {
      this.#moveTo(this.#position ?? [this.#area.clientWidth / 2, this.#area.clientHeight / 2]);
    } else if (this.#position && this.#isHolding()) {
      this.#send("pointerup");
    }
  }

  #onKey(event) {
    const direction = DIRECTIONS[event.key];
    if (this.#mark.hidden || event.target !== this.#area || !(direction || event.key === " ")) {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
    if (direction) {
      const step = event.shiftKey ? FINE_STEP : STEP;
      this.#moveTo(this.#position.map((value, axis) => value + step * direction[axis]));
      this.#send("pointermove");
    } else if (!event.repeat) {
      this.#pressOrRelease();
    }
  }

  #pressOrRelease() {
    if (!this.#isHolding()) {
      this.#send("pointerdown");
      if (this.#isHolding()) {
        return;
      }
    }
    this.#send("pointerup");
  }

  #moveTo([x, y]) {
    this.#position = [clamp(x, 0, this.#area.clientWidth - 1), clamp(y, 0, this.#area.clientHeight - 1)];
    this.#mark.style.left = `${this.#position[0]}px`;
    this.#mark.style.top = `${this.#position[1]}px`;
  }

  #send(type) {
    const box = this.#area.getBoundingClientRect();
    const clientX = box.left + this.#position[0];
    const clientY = box.top + this.#position[1];
    const below = document.elementFromPoint(clientX, clientY);
    const target = this.#area.contains(below) ? below : this.#area;
    target.dispatchEvent(new PointerEvent(type, { clientX, clientY, bubbles: true }));
  }
}
