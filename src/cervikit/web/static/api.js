// Requests to the server. Each carries the token from the page's own address.
import { h } from "./dom.js";

const TOKEN = new URLSearchParams(location.search).get("token");
const NO_CONTENT = 204;
const UNAUTHORIZED = 401;
const DOWNLOAD_LIFETIME_MS = 60_000;
const MS_PER_MINUTE = 60_000;
const MAX_NAME_LENGTH = 70;
const NOT_ANSWERING =
  "cervikit is not answering, so this was not saved. If it was stopped, start it again. " +
  "Then open the new address that it prints: this tab's is out of date. What was saved before is kept.";
const STALE_TOKEN =
  "cervikit was started again, so this tab's address is out of date and this was not saved. " +
  "Open the new address that it printed. What was saved before is kept.";
const UNEXPLAINED_FAULT = "cervikit met a fault; its terminal has the details";

/** The server's refusal: its reason, and the HTTP status. */
class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The address of a route below /api. Empty values are left out of the query. */
export function address(path, query = {}) {
  const parameters = Object.entries({ ...query, token: TOKEN });
  const given = parameters.filter(([, value]) => value !== "" && value != null);
  return `/api/${path}?${new URLSearchParams(given)}`;
}

/** The address of a report or a table in a run's results. */
export function resultAddress(run, path) {
  const encoded = path.split("/").map(encodeURIComponent).join("/");
  return `/results/${run.id}/${encoded}?${new URLSearchParams({ token: TOKEN })}`;
}

/**
 * Call a route and return its JSON. Throws an error whose message is for the user.
 *
 * The options are `json` or `file` as the body, `query`, an abort `signal`, and `method`: by default, POST with a body
 * and GET without.
 */
export async function api(path, options) {
  const response = await request(path, options);
  return response.status === NO_CONTENT ? null : response.json();
}

/** Save what a route gives among the user's downloads, under the name that the server sent. Options as for `api`. */
export async function download(path, options) {
  const response = await request(path, options);
  const [, encodedName] = response.headers.get("Content-Disposition").match(/filename\*=UTF-8''(.*)/);
  saveFile(await response.blob(), decodeURIComponent(encodedName));
}

/** A name for a file that the page makes, in the form of the server's: "curves_2025-03-14_093005.csv". */
export function datedName(what, suffix) {
  const now = new Date();
  const local = new Date(now - now.getTimezoneOffset() * MS_PER_MINUTE);
  const [date, time] = local.toISOString().split(/[T.]/);
  const words = what.replace(/[\s\p{C}<>:"'/\\|?*%;]+/gu, "_");
  const name = [...words].slice(-MAX_NAME_LENGTH).join("");
  return `${name.replace(/^[._-]+/, "")}_${date}_${time.replaceAll(":", "")}.${suffix.replace(/^\./, "")}`;
}

export function saveFile(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
}

async function request(path, { method, json, file, query, signal } = {}) {
  const body = json ? JSON.stringify(json) : file;
  const headers = json ? { "Content-Type": "application/json" } : {};
  const defaultMethod = body ? "POST" : "GET";
  let response;
  try {
    response = await fetch(address(path, query), { method: method ?? defaultMethod, body, headers, signal });
  } catch (error) {
    throw signal?.aborted ? error : new Error(NOT_ANSWERING);
  }
  if (response.status === UNAUTHORIZED) {
    throw new RequestError(STALE_TOKEN, UNAUTHORIZED);
  }
  if (!response.ok) {
    const refusal = await response.json().catch(() => ({ detail: UNEXPLAINED_FAULT }));
    throw new RequestError(refusal.detail, response.status);
  }
  return response;
}
