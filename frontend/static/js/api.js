// The pages make every change through the REST API, with the login's cookie.

const POLL_MS = 1000;
export const UNREACHABLE = "The server cannot be reached. Check the connection and try again.";

export function csrfHeader() {
  return ["X-CSRFToken", document.querySelector("[name=csrfmiddlewaretoken]").value];
}

export function faultOf(status, body) {
  if (status === 401) return "You have been logged out. Reload the page and log in again.";
  return body?.detail ?? `The server answered with error ${status}. Try again, or ask an admin to read its log.`;
}

export function showFault(message) {
  Object.assign(document.querySelector("#fault"), { textContent: message, hidden: !message });
}

export async function send(method, url, body) {
  const headers = [csrfHeader(), ["Content-Type", "application/json"]];
  const response = await fetch(url, { method, headers, body }).catch(() => null);
  if (!response) throw new Error(UNREACHABLE);
  if (!response.ok) throw new Error(faultOf(response.status, await response.json().catch(() => null)));
}

/** Shows a job until it has ended, is gone or the login is, and outwaits a server that restarts. */
export async function watch(url, show, pollMs = POLL_MS) {
  for (;;) {
    const response = await fetch(url).catch(() => null);
    if (response?.status === 401 || response?.status === 404) return;
    const job = response?.ok && (await response.json().catch(() => null));
    if (job && !["queued", "running"].includes(job.state)) return;
    if (job) show(job);
    await new Promise((resolve) => setTimeout(resolve, pollMs));
  }
}
