// What belongs to the page as a whole: its message box, its keyboard and its address.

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

let messageTimer;

/** Show a message at the foot of the page for a while. */
export function showError(text) {
  const box = document.querySelector("#message");
  box.textContent = text;
  box.hidden = false;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => {
    box.hidden = true;
  }, MESSAGE_MS);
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
