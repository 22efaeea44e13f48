import { send, showFault, watch } from "./api.js";
import { connectPlayer } from "./player.js";
import { pace, showLocalTimes } from "./words.js";

async function act({ currentTarget: button }) {
  const { method, url, body, then, confirm: question } = button.dataset;
  if (question && !confirm(question)) return;
  button.disabled = true;
  try {
    await send(method, url, body);
    if (then) location.assign(then);
    else location.reload();
  } catch (error) {
    showFault(error.message);
    button.disabled = false;
  }
}

async function follow(card) {
  await watch(card.dataset.job, (job) => {
    const title = job.cancel_requested ? "Cancelling" : job.state === "queued" ? "Waiting for its turn" : "Analysing";
    const heading = card.querySelector("h2");
    if (heading.textContent !== title) heading.textContent = title; // a screen reader reads every change
    if (job.progress) card.querySelector("progress").value = job.progress;
    card.querySelector("#pace").textContent = pace(job.progress, job.seconds_left);
  });
  if (!document.querySelector("[data-then]:disabled")) location.reload(); // unless the case is being deleted
}

showLocalTimes();
document.querySelectorAll("button[data-url]").forEach((button) => button.addEventListener("click", act));
document.querySelectorAll("#job").forEach(follow);
document.querySelectorAll("video").forEach(connectPlayer);
