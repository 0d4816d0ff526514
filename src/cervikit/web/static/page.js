// What belongs to the page as a whole: its message box, its keyboard and its address.

const MESSAGE_MS = 9000;
const TAKES_TYPING = "select, input:not([type=range], [type=checkbox])";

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

/** Handle keys until `signal` aborts. `actions` has a function for each key, by its name in lower case. */
export function onKeys(signal, actions) {
  function handle(event) {
    const action = actions[event.key.toLowerCase()];
    const isTyping = event.target.matches(TAKES_TYPING);
    const isBrowserShortcut = event.ctrlKey || event.metaKey || event.altKey;
    if (action && !isTyping && !isBrowserShortcut) {
      event.preventDefault();
      action(event);
    }
  }
  addEventListener("keydown", handle, { signal });
}

/** The fragment of the address at which a run is shown. */
export function fragmentOf(run) {
  return `#${run.instrument}/${run.id}`;
}

/** Build the current view afresh. */
export function reload() {
  dispatchEvent(new Event("hashchange"));
}
