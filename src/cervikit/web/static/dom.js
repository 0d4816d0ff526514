// Elements and requests. Text only ever becomes a text node, so nothing that a user wrote can become markup.
const token = new URLSearchParams(location.search).get("token");
const SVG = new Set(["svg", "circle", "polyline", "polygon", "line"]);

export function h(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

export function address(path, query = {}) {
  const given = Object.entries({ ...query, token }).filter(([, value]) => value !== "" && value != null);
  return `/api/${path}?${new URLSearchParams(given)}`;
}

async function request(path, { method, json, file, query, signal } = {}) {
  const options = { method: method ?? (json || file ? "POST" : "GET"), body: file ?? JSON.stringify(json), signal };
  if (json) options.headers = { "Content-Type": "application/json" };
  const response = await fetch(address(path, query), options).catch((error) => {
    throw signal?.aborted ? error : new Error("cervikit is not answering, so this was not saved. Start `cervikit serve` again and open its new address.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: "cervikit met a fault; its terminal has the details" }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export async function api(path, options) {
  const response = await request(path, options);
  return response.status === 204 ? null : response.json();
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export const download = async (path, name) => save(await (await request(path)).blob(), name);
export const svgSource = (svg) => `data:image/svg+xml,${encodeURIComponent(svg)}`;
export const fixed = (value, digits = 1) => (value == null ? "–" : value.toFixed(digits));
export const labelled = (text, control) => h("label", {}, h("span", {}, text), control);
export const reload = () => dispatchEvent(new Event("hashchange"));

export function select(choices, attributes = {}, chosen = undefined) {
  const options = choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", attributes, options);
}

let hiding;
export function showError(text) {
  const box = fill(document.querySelector("#message"), text);
  box.hidden = false;
  clearTimeout(hiding);
  hiding = setTimeout(() => (box.hidden = true), 9000);
}

export function onKeys(signal, actions) {
  const handle = (event) => {
    const typing = event.target.matches("select, input:not([type=range], [type=checkbox])");
    const action = actions[event.key.toLowerCase()];
    if (!action || typing || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(event);
  };
  addEventListener("keydown", handle, { signal });
}
