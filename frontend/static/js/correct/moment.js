// With ?time_s= in its address, a case's page takes the frame at that moment and opens it in the editor.

import { send, watch } from "../api.js";
import { element } from "../dom.js";

const box = document.querySelector("#moment");
const time_s = new URLSearchParams(location.search).get("time_s");

if (time_s !== null) {
  box.hidden = false;
  history.replaceState(null, "", location.pathname);
  try {
    const { offers, editor } = box.dataset;
    const { id } = await send("POST", offers, { case: box.dataset.case, time_s });
    const job = await watch(`${offers}${id}/`, undefined, 400);
    if (!job?.result) throw new Error(job?.error ?? "The frame was not taken. Go back to the review, and try again.");
    location.replace(`${editor}${job.result.frames[0]}/`);
  } catch ({ message }) {
    box.className = "";
    box.replaceChildren(element("p", { class: "note error" }, message));
  }
}
