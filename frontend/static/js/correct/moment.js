// If the URL has ?time_s=, extracts the case's frame at that time and opens it in the editor.

import { pollJob, send } from "../api.js";
import { element } from "../dom.js";

const box = document.querySelector("#moment");
const time_s = new URLSearchParams(location.search).get("time_s");

if (time_s !== null) {
  box.hidden = false;
  history.replaceState(null, "", location.pathname);
  try {
    const { suggestions, editor } = box.dataset;
    const { id } = await send("POST", suggestions, { case: box.dataset.case, time_s });
    const job = await pollJob(`${suggestions}${id}/`, undefined, 400);
    if (!job?.result) throw new Error(job?.error ?? "The frame could not be extracted. Go back to the review, and try again.");
    location.replace(`${editor}${job.result.frames[0]}/`);
  } catch ({ message }) {
    box.className = "";
    box.replaceChildren(element("p", { class: "note error" }, message));
  }
}
