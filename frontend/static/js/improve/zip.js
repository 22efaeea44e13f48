// Uploads a dataset, a model or a generator by tus, and then posts the upload's id to its endpoint.

import { send } from "../api.js";
import { on } from "../dom.js";
import { formatSize } from "../format.js";
import { clearErrors, showErrors } from "../forms.js";

on("change", "form[data-zip] input", ({ files: [file], form }) => {
  const label = form.querySelector(".drop strong");
  label.textContent = file ? `${file.name} (${formatSize(file.size)})` : label.dataset.prompt;
});
on("reset", "form[data-zip]", (form) => {
  const label = form.querySelector(".drop strong");
  label.textContent = label.dataset.prompt;
});

on("submit", "form[data-zip]", async (form, event) => {
  event.preventDefault();
  const [button, status] = [form.querySelector(".primary"), form.querySelector("[role=status]")];
  if (button.ariaBusy) return;
  const [[file], [bar, label]] = [form.querySelector("input").files, status.children];
  const controller = new AbortController();
  const { signal } = controller;
  form.closest("dialog").addEventListener("close", () => controller.abort(), { signal });
  addEventListener("beforeunload", (unloading) => unloading.preventDefault(), { signal });
  clearErrors(form);
  [button.ariaBusy, status.hidden] = ["true", false];
  try {
    const onProgress = (sent) => {
      bar.value = sent / file.size;
      label.textContent = `${formatSize(sent)} of ${formatSize(file.size)}`;
    };
    const { uploadUrl, upload } = await import("../upload/tus.js"); // loaded late, since most visits never upload
    const id = await upload(file, { onProgress, signal });
    bar.removeAttribute("value");
    label.textContent = "Checking the file…";
    const created = await send("POST", form.dataset.zip, { upload: id }).catch(async (error) => {
      if (error.status === 400) await send("DELETE", uploadUrl(id)); // otherwise a rejected file uses disk space for days
      throw error;
    });
    controller.abort();
    location.assign(`${form.dataset.then}${created.id}/`);
  } catch (error) {
    if (!signal.aborted) showErrors(form, error);
    controller.abort();
    [button.ariaBusy, status.hidden] = [null, true];
  }
});
