// The only module that makes requests.

import { session } from "./session.js";

const ROOT = new URL("../", import.meta.url);

/** A `status` of 0 means that no whole answer arrived. */
export class ApiError extends Error {
  constructor(status, detail = "") {
    super(detail);
    this.status = status;
  }
}

/** The fields are a POST's body, or else the query. Empty ones are left out. */
export async function call(method, path, fields = {}, options = {}) {
  const response = await request(method, path, fields, options);
  return parseJson(await overNetwork(() => response.text(), options.signal));
}

/** With `body`, the fields go into the query. A `credential` is tried without touching the session. */
export async function request(method, path, fields = {}, { body, type = "application/json", signal, credential } = {}) {
  const given = Object.entries(fields).filter(([, value]) => (value ?? "") !== "");
  const url = new URL(path, ROOT);
  if (method === "POST" && body === undefined) body = JSON.stringify(Object.fromEntries(given));
  else for (const [name, value] of given) for (const one of [value].flat()) url.searchParams.append(name, one);
  const secret = credential ?? session.credential;
  const headers = { Authorization: `Bearer ${secret}`, ...(body !== undefined && { "Content-Type": type }) };
  const options = { method, headers, body, signal, cache: "no-store", redirect: "error" };
  const response = await overNetwork(() => fetch(url, options), signal);
  if (response.ok) return response;
  const isProblem = response.headers.get("content-type")?.includes("problem+json");
  const detail = isProblem ? (await overNetwork(() => response.json(), signal)).detail : `HTTP ${response.status}`;
  if (response.status === 401 && secret === session.credential) dispatchEvent(new Event("lorelog:unauthorized"));
  throw new ApiError(response.status, detail);
}

export async function overNetwork(step, signal) {
  try {
    return await step();
  } catch (error) {
    throw signal?.aborted ? error : new ApiError(0);
  }
}

/** A number that a double would change is kept as its digits, which `JSON.stringify` writes back as they came. */
export function parseJson(text) {
  return JSON.parse(text, (_, value, context) => {
    const source = typeof value === "number" ? context?.source : undefined;
    const changed = source && source !== String(value) && (source.length > 15 || /e[+-]?\d{3}/i.test(source));
    return changed ? JSON.rawJSON(source) : value;
  });
}

/** Calls about one user, or about none. Reads end with `signal`; what changes something always runs to its end. */
export function about(user, signal) {
  const own = (fields) => ({ user_id: user, ...fields });
  return {
    get: (path, fields) => call("GET", path, own(fields), { signal }),
    ask: (path, fields) => call("POST", path, own(fields), { signal }),
    post: (path, fields, options) => call("POST", path, own(fields), options),
    delete: (path, fields) => call("DELETE", path, own(fields)),
  };
}
