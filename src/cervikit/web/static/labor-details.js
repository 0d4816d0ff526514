// The boxes for what is known of a birth as a whole: its name, its parity, and the columns of a births table.
import { fill, h, labelled } from "./dom.js";
import { MAX_CELL_LENGTH, yesNoSelect } from "./labor-exams.js";

const MAX_NAME_LENGTH = 200;
const TIMES = [
  { name: "pushing_time", label: "Pushing began" },
  { name: "delivery_time", label: "Time of birth" },
  { name: "rupture_time", label: "Rupture at" },
  { name: "epidural_time", label: "Epidural at" },
];
const GESTATION = { name: "gestational_age", label: "Gestation" };
// These have a box only where a table gave them.
const YES_NO = [
  { name: "induced", label: "Induced" },
  { name: "vaginal", label: "Vaginal birth" },
  { name: "nulliparous", label: "First birth" },
  { name: "singleton", label: "Singleton" },
  { name: "vertex", label: "Vertex" },
  { name: "simulated", label: "Simulated" },
];

export class BirthDetails {
  element = h("div.fields.details");
  #onEdit;

  constructor(onEdit) {
    this.#onEdit = onEdit;
  }

  /** The boxes change `labor` in place. */
  show(labor) {
    const { details } = labor;
    const name = this.#box("birth", labor.birth, (text) => Object.assign(labor, { birth: text }));
    name.maxLength = MAX_NAME_LENGTH;
    const parity = this.#box("parity", labor.parity, (text) => Object.assign(labor, { parity: text || null }));
    const setter = (column) => (text) => Object.assign(details, { [column]: text });
    const texts = [GESTATION, ...TIMES].map(({ name, label }) =>
      labelled(label, this.#box(name, details[name], setter(name))),
    );
    const answers = YES_NO.filter(({ name }) => name in details).map(({ name, label }) =>
      labelled(label, yesNoSelect(details[name], this.#boundTo(name, setter(name)))),
    );
    fill(this.element, labelled("Name", name), labelled("Parity", parity), texts, answers);
  }

  /** The control that a message of the server's begins with, by its column or its label. */
  namedIn(message) {
    const controls = [...this.element.querySelectorAll("[name]")];
    const labelOf = (control) => control.closest("label").firstChild.textContent;
    return controls.find(
      (control) => message.startsWith(`${control.name} `) || message.startsWith(`“${labelOf(control)}”`),
    );
  }

  #box(name, value, set) {
    return h("input", { ...this.#boundTo(name, set), value, maxlength: MAX_CELL_LENGTH, autocomplete: "off" });
  }

  #boundTo(name, set) {
    const oninput = (event) => {
      set(event.target.value.trim());
      this.#onEdit();
    };
    return { name, oninput };
  }
}
