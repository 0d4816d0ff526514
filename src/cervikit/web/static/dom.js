// Making elements. Text only ever becomes a text node, so nothing that a user wrote can become markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "circle", "polyline", "polygon", "line"]);

/**
 * Make an element, as in `h("p.note.alert", { id: "problem" }, "Not saved")`.
 *
 * `selector` is a tag with any classes. An attribute such as `onclick` is a listener, and one that is false, null or
 * undefined is left out. The children are as for `fill`.
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag) ? document.createElementNS(SVG_NAMESPACE, tag) : document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    setAttribute(element, name, value);
  }
  return fill(element, ...children);
}

function setAttribute(element, name, value) {
  if (name.startsWith("on")) {
    element.addEventListener(name.slice("on".length), value);
  } else if (value === true) {
    element.setAttribute(name, "");
  } else if (value !== false && value != null) {
    element.setAttribute(name, value);
  }
}

/**
 * Replace an element's children with elements, texts, numbers or arrays of them.
 *
 * False, null, undefined and "" are left out, so `condition && child` is a child that is only sometimes there.
 */
export function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(...shown);
  return element;
}

export function button(text, onclick) {
  return h("button", { onclick }, text);
}

/** Something that the user should know about a result. */
export function note(text) {
  return h("p.note", {}, text);
}

/** A coloured word, such as "short" or "accepted". There is none without a text. */
export function badge(text) {
  return text ? h(`span.badge.${text.replaceAll(" ", "-")}`, {}, text) : null;
}

export function labelled(text, control) {
  return h("label", {}, h("span", {}, text), control);
}

/** A drop-down list of `choices`, which are pairs of a value and its text. */
export function select(choices, attributes = {}, chosen = undefined) {
  const options = choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", attributes, options);
}

/** A row of buttons, of which one is on. `choices` are as for `select`, and `onChoose` gets the value. */
export function choiceButtons(choices, chosen, onChoose) {
  return choices.map(([value, text], index) => {
    const isOn = value === chosen;
    const onclick = (event) => keepingFocus(event.currentTarget, index, () => onChoose(value));
    return h(isOn ? "button.on" : "button", { onclick, "aria-pressed": String(isOn) }, text);
  });
}

/** A choice usually makes its row of buttons anew. One made by keyboard leaves the focus at the same place in the row. */
function keepingFocus(pressed, index, choose) {
  const row = pressed.parentElement;
  const byKeyboard = pressed.matches(":focus-visible");
  const result = choose();
  if (byKeyboard && document.activeElement === document.body) {
    row.querySelectorAll("[aria-pressed]")[index]?.focus();
  }
  return result;
}

/** A button that opens the file dialog. The attributes are those of its input. */
export function fileButton(text, attributes) {
  return h("label.button", {}, text, h("input.hidden", { type: "file", ...attributes }));
}

/** A chart that the server drew as SVG. As an image it can run no script. */
export function chart(svg, description) {
  return h("img.chart", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: description });
}
