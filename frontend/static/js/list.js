import { watch } from "./api.js";
import "./upload.js";
import { percent, showLocalTimes } from "./words.js";

const POLL_MS = 3000;

/** Takes one cell from a fresh copy of the page: a reload would end an upload. */
async function follow(badge) {
  const show = (job) => (badge.textContent = job.state === "queued" ? "Queued" : `Analysing ${percent(job.progress)}`);
  await watch(badge.dataset.job, show, POLL_MS);
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  const cell = badge.closest("td");
  cell.replaceWith(page.getElementById(cell.id) ?? cell);
}

showLocalTimes();
document.querySelectorAll("[data-job]").forEach(follow);
