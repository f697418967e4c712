// Calls to the server. The token travels in a header and never in a cookie: no other site can
// spend it, and no other port of this host, where an agent's server might listen, is sent it.
// Without a token, a proxy in front of the server may have signed the person in.

const TOKEN_KEY = 'shadow-wrap-token';
const TIMEOUT_MS = 30_000;
const DATE_HEADER_PRECISION_MS = 2000;

let clockSkewMs = 0;

/** @typedef {Record<string, string | number | null | undefined>} Query */
/** @typedef {{query?: Query, body?: object, signal?: AbortSignal, timeoutMs?: number}} Options */

export class ApiError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function savedToken() {
  return sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY);
}

/** @param {string} token @param {boolean} lasting Whether it outlives this tab. */
export function saveToken(token, lasting) {
  forgetToken();
  (lasting ? localStorage : sessionStorage).setItem(TOKEN_KEY, token);
}

export function forgetToken() {
  sessionStorage.removeItem(TOKEN_KEY);
  localStorage.removeItem(TOKEN_KEY);
}

/** The server's time, so that a countdown is right on a device whose clock is not. */
export function now() {
  return Date.now() + clockSkewMs;
}

/** @param {Query} query The empty values are left out. */
export function queryString(query) {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== null && value !== undefined && value !== '') params.set(name, String(value));
  }
  return params.size ? `?${params}` : '';
}

/** @param {string} method @param {string} path Below /api. @param {Options} options */
export async function send(method, path, { query = {}, body, signal, timeoutMs = TIMEOUT_MS } = {}) {
  const token = savedToken();
  const timeout = AbortSignal.timeout(timeoutMs);
  const response = await fetch(`api/${path}${queryString(query)}`, {
    method,
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    headers: { 'Content-Type': 'application/json', ...(token && { Authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
    redirect: 'manual',
  });
  const skew = Date.parse(response.headers.get('Date') ?? '') - Date.now();
  clockSkewMs = Math.abs(skew) > DATE_HEADER_PRECISION_MS ? skew : 0;
  if (response.ok) return response;

  const reply = await response.json().catch(() => ({}));
  // Only a sign-in proxy redirects, once its session has ended.
  const status = response.type === 'opaqueredirect' ? 401 : response.status;
  // The refusal of a token that has been replaced meanwhile says nothing about the new one.
  if (status === 401 && token === savedToken()) dispatchEvent(new Event('sign-in-refused'));
  throw new ApiError(status, reply.error ?? `The server answered ${status}.`);
}

/** @param {string} method @param {string} path @param {Options} [options] @returns {Promise<any>} */
export async function call(method, path, options) {
  return (await send(method, path, options)).json();
}

/** @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
export function get(path, query, signal) {
  return call('GET', path, { query, signal });
}

/**
 * A function from a cursor to that page of a list, as `pagedTable` takes.
 * @param {string} path @param {string} name The list's field in the reply. @param {Query} [query]
 */
export function pagesOf(path, name, query) {
  return async (/** @type {?number} */ cursor) => {
    const page = await get(path, { ...query, cursor });
    return { items: page[name], next: page.next };
  };
}

/** Every page of a short list. @param {string} name @returns {Promise<any[]>} */
export async function getAll(name) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(name, { limit: 1000, cursor });
    items.push(...page[name]);
    cursor = page.next;
  } while (cursor !== null);
  return items;
}
