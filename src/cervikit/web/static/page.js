// What belongs to the page as a whole: its message box, its dialogs, its keyboard and its address.
import { h } from "./dom.js";

const MESSAGE_MS = 9000;
const TEXT_BOX = "textarea, input:not([type=range], [type=checkbox], [type=radio], [type=file])";
const ARROWS = ["arrowleft", "arrowright", "arrowup", "arrowdown"];
// The keys that work a control which has the focus, by the control's selector.
const OWN_KEYS = {
  "input[type=range]": [...ARROWS, "home", "end", "pageup", "pagedown"],
  "input[type=radio]": [...ARROWS, " "],
  "input[type=checkbox]": [" "],
  "button, summary, input[type=file]": ["enter", " "],
  "a[href]": ["enter"],
};

const messageBox = document.querySelector("#message");
/** Whether the reader sees no answer but her own. */
export const IS_BLIND = "blind" in document.body.dataset;

let messageTimer;

/** Show a message at the foot of the page for a while. */
export function showError(text) {
  // Nothing outside an open dialog can be seen clearly, or is read aloud.
  (document.querySelector("dialog:modal") ?? document.body).append(messageBox);
  messageBox.textContent = text;
  messageBox.hidden = false;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => {
    messageBox.hidden = true;
  }, MESSAGE_MS);
}

/** Show a dialog over the page, until it is closed or Escape is pressed. The children are as for `fill`. */
export function openDialog(title, ...children) {
  const dialog = h("dialog.over", { "aria-label": title }, h("h2", {}, title), children);
  dialog.addEventListener("close", () => {
    if (dialog.contains(messageBox)) {
      messageBox.hidden = true;
      document.body.append(messageBox);
    }
    dialog.remove();
  });
  messageBox.hidden = true;
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Handle keys until `signal` aborts. `actions` has a function for each key, by its name in lower case.
 *
 * A name may also be like "ctrl+z" or "ctrl+shift+z", where Ctrl stands for Cmd too. A key is left alone if the control
 * with the focus has a use for it, or if a dialog is open.
 */
export function onKeys(signal, actions) {
  function handle(event) {
    const name = keyName(event);
    const action = actions[name];
    if (action && !event.altKey && !usesKey(event.target, name) && !document.querySelector("dialog:modal")) {
      event.preventDefault();
      action(event);
    }
  }
  addEventListener("keydown", handle, { signal });
}

function keyName(event) {
  const key = event.key?.toLowerCase(); // a browser that fills in a form sends events without one
  if (event.ctrlKey || event.metaKey) {
    return event.shiftKey ? `ctrl+shift+${key}` : `ctrl+${key}`;
  }
  return key;
}

function usesKey(control, name) {
  if (control.matches(TEXT_BOX)) {
    return true;
  }
  if (control.matches("select")) {
    return !name.startsWith("ctrl+");
  }
  return Object.entries(OWN_KEYS).some(([selector, keys]) => control.matches(selector) && keys.includes(name));
}

/** The fragment of the address at which a run is shown. */
export function fragmentOf(run) {
  return `#${run.instrument}/${run.id}`;
}

/** Build the current view afresh. */
export function reload() {
  dispatchEvent(new Event("hashchange"));
}
