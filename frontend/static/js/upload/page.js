// The page on which a case is uploaded.

import { get, send } from "../api.js";
import { confirmDialog } from "../dialogs.js";
import { formatSize, pluralize } from "../format.js";
import { clearErrors, formBody, showErrors } from "../forms.js";
import { refresh } from "../live.js";
import { compareByPath, filesFromDrop, filesFromInput, filterVideos, mayBeVideo } from "./files.js";
import { ProgressMeter } from "./meter.js";
import { PartList } from "./parts.js";
import { findUpload, fingerprint, getOrCreateUpload, listUnfinishedUploads, retry, upload, uploadUrl } from "./tus.js";

const DRAFT_KEY = "trocar.draft"; // this tab's form fields and order of parts
const MAX_NAMES = 10; // in a message
const { title } = document;

const form = document.querySelector("#upload");
const find = (selector) => form.querySelector(selector);
const parts = new PartList(find("#parts"), onPartsChange);
const meter = new ProgressMeter(find("#sending"));
const draft = JSON.parse(sessionStorage.getItem(DRAFT_KEY)) ?? { fields: {}, order: [] };
const sumParts = (of) => parts.usable.reduce((bytes, part) => bytes + of(part), 0);
const totalBytes = () => sumParts(({ file }) => file.size);
const formatNames = (names) => names.slice(0, MAX_NAMES).join(", ") + (names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : "");
let running = null;

function showFailure({ message, fields }) {
  showErrors(form, { message, fields });
  find("[data-error]").scrollIntoView({ block: "center" });
}

function onPartsChange(removed) {
  find("#chosen").hidden = !parts.all.length;
  find("#total").textContent = `${pluralize(parts.usable.length, "part")} · ${formatSize(totalBytes())}`;
  find("#start").textContent = sumParts(({ sent }) => sent) ? "Resume upload" : "Upload and analyse";
  if (!removed) return;
  clearErrors(form);
  draft.order = draft.order.filter((each) => each !== removed.fingerprint);
  deleteUploads([removed]).then(showMissing).then(() => refresh(), showFailure);
}

/** Returns the names of unfinished uploads that may be further parts of the operation being resumed. */
async function missingParts() {
  if (!parts.all.some(({ resumed }) => resumed)) return [];
  const chosen = new Set(parts.all.map((part) => part.fingerprint));
  const others = (await listUnfinishedUploads()).filter((each) => !chosen.has(each.fingerprint) && mayBeVideo(each.name));
  return others.map(({ name }) => name).reverse();
}

async function showMissing() {
  const names = await missingParts();
  find("#missing").hidden = !names.length;
  find("#missing .name").textContent = formatNames(names);
}

/** Asks for confirmation if the case would lack a rejected part, or the rest of an interrupted upload. */
async function confirmParts(retryOptions) {
  const refused = parts.all.filter(({ refusal }) => refusal).map(({ path }) => path);
  const names = [...refused, ...(await retry(missingParts, retryOptions))];
  const detail = `It would not include ${formatNames(names)}. Its times and figures would cover only the ${pluralize(parts.usable.length, "part")} that it has.`;
  return !names.length || confirmDialog("Create the case with parts missing?", { detail, action: "Leave them out" });
}

async function deleteUploads(targets) {
  for (const part of targets) {
    const existing = await findUpload(part.fingerprint);
    if (existing) await send("DELETE", uploadUrl(existing.id));
  }
}

async function addFiles(chosen) {
  clearErrors(form);
  const videos = filterVideos(chosen).sort(compareByPath);
  // Another copy replaces a rejected file. If all parts were rejected, any new file replaces them.
  const isReplaced = ({ refusal, path }) => refusal && (!parts.usable.length || videos.some((video) => video.path === path));
  const all = parts.all.filter((part) => !isReplaced(part));
  const maxParts = Number(form.dataset.maxParts);
  if (!videos.length) throw new Error("There is no recording among these files. Choose the recorder's video files, or their folder.");
  if (all.length + videos.length > maxParts) throw new Error(`A case may have at most ${maxParts} parts. Choose the files of one operation.`);
  for (const video of videos) {
    video.fingerprint = await fingerprint(video.file);
    const existing = await findUpload(video.fingerprint);
    Object.assign(video, { sent: existing?.offset ?? 0, resumed: Boolean(existing), refusal: video.file.size ? null : "The file is empty." });
    const same = all.find((part) => part.fingerprint === video.fingerprint);
    if (same) Object.assign(same, video); // its drive may have come back under another letter
    else all.push(video);
  }
  const draftIndex = (part) => draft.order.indexOf(part.fingerprint);
  const isDrafted = all.every((part) => draftIndex(part) >= 0);
  if (isDrafted && all.length === draft.order.length) restoreDraft();
  if (!parts.reordered) all.sort(isDrafted ? (a, b) => draftIndex(a) - draftIndex(b) : compareByPath);
  const others = chosen.length - videos.length;
  find("#others").textContent = others ? `Skipped (not video): ${pluralize(others, "file")}.` : "";
  parts.all = all;
  await showMissing();
}

/** Creates every part's upload before sending any data, so that a lack of disk space is reported at once. */
async function createUploads() {
  const unsent = sumParts(({ file, sent }) => file.size - sent);
  try {
    for (const part of parts.usable) part.sent = (await getOrCreateUpload(part.file, unsent)).offset;
  } catch (error) {
    if (error.status !== 507) throw error;
    await deleteUploads(parts.usable.filter(({ sent }) => !sent));
    throw new Error(parts.usable.length > 1 ? `The server has no room for all ${formatSize(totalBytes())}. Delete old cases or unfinished uploads, or ask an admin to make room.` : error.message);
  }
}

async function sendParts(retryOptions) {
  await retry(createUploads, retryOptions);
  const uploads = [];
  for (const part of parts.usable) {
    const onProgress = (sent) => {
      part.sent = sent;
      parts.showState(part);
      meter.show(sumParts((each) => each.sent), totalBytes());
    };
    const id = await upload(part.file, { ...retryOptions, onProgress });
    uploads.push(await retry(() => get(uploadUrl(id)), retryOptions));
  }
  return uploads;
}

/** Creates the case and returns it. Returns an existing case with the same parts if the user prefers that one. */
async function createCase(uploads, retryOptions) {
  const findDuplicates = async () => (await get(`${form.action}?sha256=${uploads.map(({ sha256 }) => sha256)}`)).results;
  const known = await retry(findDuplicates, retryOptions);
  const question = { detail: `It is the case “${known[0]?.name}”.`, action: "Create a second case", cancelLabel: "Open that case" };
  if (known.length && !(await confirmDialog("This recording has already been uploaded", question))) {
    await deleteUploads(parts.all);
    return known[0];
  }
  meter.showStatus("Checking the recording…");
  const body = formBody(form, { uploads: uploads.map(({ id }) => id) }); // the name may be typed during the upload
  const findCreated = async () => (await findDuplicates()).find(({ id }) => !known.some((duplicate) => duplicate.id === id)); // in case a response was lost
  return retry(async () => (await findCreated()) ?? send("POST", form.action, body), retryOptions);
}

/** Marks the part that the server rejected, if the error names one, and deletes its upload. */
async function markRefused({ fields = {}, message }) {
  const part = parts.usable.find((_, position) => `parts.${position}` in fields);
  if (!part) return;
  Object.assign(part, { refusal: message, sent: 0 });
  parts.showState(part);
  await deleteUploads([part]);
}

async function start() {
  clearErrors(form);
  if (!parts.usable.length) throw new Error(parts.all.length ? "Choose another recording: this one was refused." : "Choose a recording first.");
  setRunning(new AbortController());
  const { signal } = running;
  const retryOptions = { signal, onWaiting: () => meter.showStatus("The server cannot be reached. The upload will resume automatically.") };
  try {
    meter.showStatus("Starting…");
    if (!(await confirmParts(retryOptions))) return setRunning(null);
    draft.order = parts.all.map((part) => part.fingerprint);
    saveDraft();
    const { id } = await createCase(await sendParts(retryOptions), retryOptions);
    sessionStorage.removeItem(DRAFT_KEY);
    window.onbeforeunload = null;
    location.assign(`/cases/${id}/`);
  } catch (error) {
    await markRefused(error).finally(() => setRunning(null));
    await refresh(); // first, because it moves the form
    if (!signal.aborted) showFailure(error);
  }
}

function saveDraft() {
  sessionStorage.setItem(DRAFT_KEY, JSON.stringify({ ...draft, fields: formBody(form) }));
}

function setRunning(controller) {
  running = controller;
  find("#recording").disabled = running;
  for (const idle of document.querySelectorAll("#start, .drop, #unfinished-box")) idle.hidden = running;
  find("#sending").hidden = !running;
  find(running ? "#pause" : "#start").focus();
  window.onbeforeunload = running && ((event) => event.preventDefault());
  document.title = title;
  onPartsChange();
}

/** Refills the form from the draft. Call it only for the same files: others must not get its name or its bench setting. */
function restoreDraft() {
  for (const [name, value] of Object.entries(draft.fields)) {
    const field = form.elements[name];
    if (field?.type === "checkbox") field.checked ||= value;
    else if (field) field.value ||= [value].flat().join(", ");
  }
  draft.fields = {};
}

for (const input of form.querySelectorAll("[type=file]")) {
  input.onchange = () => {
    addFiles(filesFromInput(input)).catch(showFailure);
    input.value = "";
  };
}
for (const button of form.querySelectorAll("[data-picks]")) button.onclick = () => find(button.dataset.picks).click();
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault(); // otherwise the browser leaves the page to play the file
    find(".drop").classList.toggle("over", type === "dragover");
    if (type === "drop" && !running) filesFromDrop(event.dataTransfer).then(addFiles).catch(showFailure);
  });
}
find("#pause").onclick = () => running.abort();
form.oninput = () => running && saveDraft();
form.onsubmit = (event) => {
  event.preventDefault();
  if (!running) start().catch(showFailure);
};
