// Calls to the REST API, through which the pages make every change. The session cookie authenticates them.

const POLL_MS = 1000;
const UNREACHABLE = "The server cannot be reached. Check the connection and try again.";

/** A failed request, with a message for the user. `status` is 0 if the server was not reached. */
export class ApiError extends Error {
  constructor(status, body) {
    super(errorMessage(status, body));
    this.status = status;
    this.fields = body?.fields ?? {};
  }
}

function errorMessage(status, body) {
  if (!status) return UNREACHABLE;
  if (status === 401) return "You have been logged out. Reload the page and log in again.";
  return body?.detail ?? `The server returned error ${status}. Try again, or ask an admin to read its log.`;
}

/** Returns the CSRF token from its cookie, because a login in another tab replaces the token in the page. */
export const csrfToken = () => document.cookie.match(/(?:^|; )trocar_csrf=(\w+)/)?.[1] ?? "";

/** Returns the headers that every request needs. X-Page-User stops a stale page from acting as a user who logged in later. */
export function requestHeaders() {
  return { "X-CSRFToken": csrfToken(), "X-Page-User": document.body.dataset.user ?? "" };
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Sends a request, and returns the response's JSON or null. FormData is sent as multipart, any other body as JSON. */
export async function send(method, url, body, { onProgress, headers: extraHeaders } = {}) {
  const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
  const json = body !== undefined && !(body instanceof FormData);
  request.open(method, url);
  request.responseType = "json";
  const headers = { ...requestHeaders(), Accept: "application/json", ...(json && { "Content-Type": "application/json" }) };
  for (const header of Object.entries({ ...headers, ...extraHeaders })) request.setRequestHeader(...header);
  if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(json ? JSON.stringify(body) : body);
  });
  if (request.status < 200 || request.status > 299) throw new ApiError(request.status, request.response);
  return request.response;
}

/** Posts JSON, and saves the response as a file. */
export async function download(url, body, name) {
  const headers = { ...requestHeaders(), "Content-Type": "application/json" };
  const unreachable = () => Promise.reject(new ApiError(0));
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) }).catch(unreachable);
  if (!response.ok) throw new ApiError(response.status, await response.json().catch(() => null));
  const href = URL.createObjectURL(await response.blob().catch(unreachable));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export const get = (url) => send("GET", url);

/** Polls a job until it ends, and returns it. Returns null if it is deleted or the login expires. Survives a server restart. */
export async function pollJob(url, onProgress = () => {}, pollMs = POLL_MS) {
  for (;;) {
    try {
      const job = await get(url);
      if (!["queued", "running"].includes(job.state)) return job;
      onProgress(job);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if ([401, 403, 404].includes(error.status)) return null;
    }
    await sleep(pollMs);
  }
}
