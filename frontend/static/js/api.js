// The pages make every change through the REST API, with the login's cookie.

const POLL_MS = 1000;
const UNREACHABLE = "The server cannot be reached. Check the connection and try again.";

/** A refusal, in words for the user. `status` is 0 if the server was not reached. */
export class Fault extends Error {
  constructor(status, body) {
    super(wordsFor(status, body));
    this.status = status;
    this.fields = body?.fields ?? {};
  }
}

function wordsFor(status, body) {
  if (!status) return UNREACHABLE;
  if (status === 401) return "You have been logged out. Reload the page and log in again.";
  return body?.detail ?? `The server answered with error ${status}. Try again, or ask an admin to read its log.`;
}

/** Read from the cookie, because a login in another tab replaces the token that the page was rendered with. */
export const csrfToken = () => document.cookie.match(/(?:^|; )trocar_csrf=(\w+)/)?.[1] ?? "";

/** Headers for one request. They name the page's user, so that nothing is done in the name of whoever logged in since. */
export function csrfHeader() {
  return { "X-CSRFToken": csrfToken(), "X-Page-User": document.body.dataset.user ?? "" };
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Gives the answer's JSON, or null if it has none. FormData goes as a multipart form, any other body as JSON. */
export async function send(method, url, body, { onProgress, headers: more } = {}) {
  const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
  const json = body !== undefined && !(body instanceof FormData);
  request.open(method, url);
  request.responseType = "json";
  const headers = { ...csrfHeader(), Accept: "application/json", ...(json && { "Content-Type": "application/json" }) };
  for (const header of Object.entries({ ...headers, ...more })) request.setRequestHeader(...header);
  if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(json ? JSON.stringify(body) : body);
  });
  if (request.status < 200 || request.status > 299) throw new Fault(request.status, request.response);
  return request.response;
}

/** Saves the file that a POST of JSON answers with. */
export async function download(url, body, name) {
  const headers = { ...csrfHeader(), "Content-Type": "application/json" };
  const unreachable = () => Promise.reject(new Fault(0));
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) }).catch(unreachable);
  if (!response.ok) throw new Fault(response.status, await response.json().catch(() => null));
  const href = URL.createObjectURL(await response.blob().catch(unreachable));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export const read = (url) => send("GET", url);

/** Shows a job until it has ended, and gives it then: null if it is gone, or the login is. Outwaits a restart. */
export async function watch(url, show = () => {}, pollMs = POLL_MS) {
  for (;;) {
    try {
      const job = await read(url);
      if (!["queued", "running"].includes(job.state)) return job;
      show(job);
    } catch (fault) {
      if (!(fault instanceof Fault)) throw fault;
      if ([401, 403, 404].includes(fault.status)) return null;
    }
    await pause(pollMs);
  }
}
