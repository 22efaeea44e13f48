// Uploads a dataset, a model or a generator by tus, and then hands it to its endpoint.

import { send } from "../api.js";
import { on } from "../dom.js";
import { clearFaults, showFault } from "../forms.js";
import { size } from "../words.js";

on("change", "form[data-zip] input", ({ files: [file], form }) => {
  const label = form.querySelector(".drop strong");
  label.textContent = file ? `${file.name} (${size(file.size)})` : label.dataset.prompt;
});
on("reset", "form[data-zip]", (form) => {
  const label = form.querySelector(".drop strong");
  label.textContent = label.dataset.prompt;
});

on("submit", "form[data-zip]", async (form, event) => {
  event.preventDefault();
  const [button, status] = [form.querySelector(".primary"), form.querySelector("[role=status]")];
  if (button.ariaBusy) return;
  const [[file], [bar, words]] = [form.querySelector("input").files, status.children];
  const leaving = new AbortController();
  const { signal } = leaving;
  form.closest("dialog").addEventListener("close", () => leaving.abort(), { signal });
  addEventListener("beforeunload", (unloading) => unloading.preventDefault(), { signal });
  clearFaults(form);
  [button.ariaBusy, status.hidden] = ["true", false];
  try {
    const onProgress = (sent) => {
      bar.value = sent / file.size;
      words.textContent = `${size(sent)} of ${size(file.size)}`;
    };
    const { addressOf, upload } = await import("../upload/tus.js"); // which most visits never need
    const id = await upload(file, { onProgress, signal });
    bar.removeAttribute("value");
    words.textContent = "Checking it…";
    const made = await send("POST", form.dataset.zip, { upload: id }).catch(async (fault) => {
      if (fault.status === 400) await send("DELETE", addressOf(id)); // a refused file would hold its room for days
      throw fault;
    });
    leaving.abort();
    location.assign(`${form.dataset.then}${made.id}/`);
  } catch (fault) {
    if (!signal.aborted) showFault(form, fault);
    leaving.abort();
    [button.ariaBusy, status.hidden] = [null, true];
  }
});
