// The page on which a case is uploaded.

import { read, send } from "../api.js";
import { ask } from "../dialogs.js";
import { bodyOf, clearFaults, showFault } from "../forms.js";
import { refresh } from "../live.js";
import { count, size } from "../words.js";
import { dropped, inRecordersOrder, picked, recordings } from "./choosing.js";
import { Meter } from "./meter.js";
import { Parts } from "./parts.js";
import { addressOf, begin, earlier, fingerprint, outwait, upload } from "./tus.js";

const DRAFT = "trocar.draft"; // what was typed and the parts' order, for this tab alone
const { title } = document;

const form = document.querySelector("#upload");
const find = (selector) => form.querySelector(selector);
const parts = new Parts(find("#parts"), changed);
const meter = new Meter(find("#sending"));
const draft = JSON.parse(sessionStorage.getItem(DRAFT)) ?? { fields: {}, order: [] };
const sum = (of) => parts.all.reduce((bytes, part) => bytes + of(part), 0);
const total = () => sum(({ file }) => file.size);
const fail = (fault) => showFault(form, { message: fault.message });
let running = null;

function changed(removed) {
  const { length } = parts.all;
  find("#chosen").hidden = !length;
  find("#total").textContent = `${count(length, "part")} · ${size(total())}`;
  find("#start").textContent = sum(({ sent }) => sent) ? "Go on uploading" : "Upload and analyse";
  if (removed) discard([removed]).then(() => refresh(), fail);
}

async function discard(some) {
  for (const part of some) {
    const begun = await earlier(part.fingerprint);
    if (begun) await send("DELETE", addressOf(begun.id));
  }
}

async function add(chosen) {
  clearFaults(form);
  const videos = recordings(chosen).sort(inRecordersOrder);
  const all = parts.all;
  const most = Number(form.dataset.mostParts);
  if (!videos.length) throw new Error("There is no recording among these files. Choose the recorder's video files, or their folder.");
  if (all.length + videos.length > most) throw new Error(`A case may have at most ${most} parts. Choose the files of one operation.`);
  for (const video of videos) {
    video.fingerprint = await fingerprint(video.file);
    video.sent = (await earlier(video.fingerprint))?.offset ?? 0;
    const same = all.find((part) => part.fingerprint === video.fingerprint);
    if (same) Object.assign(same, video); // its drive may have come back under another letter
    else all.push(video);
  }
  const place = (part) => draft.order.indexOf(part.fingerprint);
  const isDrafted = all.every((part) => place(part) >= 0);
  if (isDrafted) restoreDraft();
  if (!parts.reordered) all.sort(isDrafted ? (a, b) => place(a) - place(b) : inRecordersOrder);
  const others = chosen.length - videos.length;
  find("#others").textContent = others ? `Left out, as not video: ${count(others, "file")}.` : "";
  parts.all = all;
}

/** Every part gets its room on the server before a byte of any is sent. */
async function reserve() {
  try {
    for (const part of parts.all) part.sent = (await begin(part.file)).offset;
  } catch (fault) {
    if (fault.status !== 507) throw fault;
    await discard(parts.all.filter(({ sent }) => !sent));
    throw new Error(parts.all.length > 1 ? `The server has no room for all ${size(total())}. Delete old cases or unfinished uploads, or ask an admin to make room.` : fault.message);
  }
}

async function sendParts(patience) {
  await outwait(reserve, patience);
  const uploads = [];
  for (const part of parts.all) {
    const onProgress = (sent) => {
      part.sent = sent;
      parts.showSent(part);
      meter.show(sum((each) => each.sent), total());
    };
    const id = await upload(part.file, { ...patience, onProgress });
    uploads.push(await outwait(() => read(addressOf(id)), patience));
  }
  return uploads;
}

/** The new case or, if the user declines a second one, that which has these parts already. */
async function makeCase(uploads, patience) {
  const twins = async () => (await read(`${form.action}?sha256=${uploads.map(({ sha256 }) => sha256)}`)).results;
  const known = await outwait(twins, patience);
  const question = { detail: `It is the case “${known[0]?.name}”.`, action: "Make a second case", otherwise: "Open that case" };
  if (known.length && !(await ask("This recording is here already", question))) {
    await discard(parts.all);
    return known[0];
  }
  meter.say("Checking the recording…");
  const body = bodyOf(form, { uploads: uploads.map(({ id }) => id) }); // the name may be typed while the parts travel
  const made = async () => (await twins()).find(({ id }) => !known.some((twin) => twin.id === id)); // its answer was lost
  return outwait(async () => (await made()) ?? send("POST", form.action, body), patience);
}

async function start() {
  clearFaults(form);
  if (!parts.all.length) throw new Error("Choose a recording first.");
  draft.order = parts.all.map((part) => part.fingerprint);
  keepDraft();
  setRunning(new AbortController());
  const { signal } = running;
  const patience = { signal, onWaiting: () => meter.say("The server cannot be reached. The upload will go on when it can.") };
  try {
    meter.say("Starting…");
    const { id } = await makeCase(await sendParts(patience), patience);
    sessionStorage.removeItem(DRAFT);
    window.onbeforeunload = null;
    location.assign(`/cases/${id}/`);
  } catch (fault) {
    setRunning(null);
    if (!signal.aborted) showFault(form, fault);
    refresh();
  }
}

function keepDraft() {
  sessionStorage.setItem(DRAFT, JSON.stringify({ ...draft, fields: bodyOf(form) }));
}

function setRunning(controller) {
  running = controller;
  find("#recording").disabled = running;
  for (const idle of document.querySelectorAll("#start, .drop, #unfinished-box")) idle.hidden = running;
  find("#sending").hidden = !running;
  find(running ? "#pause" : "#start").focus();
  window.onbeforeunload = running && ((event) => event.preventDefault());
  document.title = title;
  changed();
}

/** Only for the files that it was typed for: another recording must not get its name, or go unblurred as its bench did. */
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
    add(picked(input)).catch(fail);
    input.value = "";
  };
}
for (const button of form.querySelectorAll("[data-picks]")) button.onclick = () => find(button.dataset.picks).click();
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault(); // or the browser would leave the page to play the file
    find(".drop").classList.toggle("over", type === "dragover");
    if (type === "drop" && !running) dropped(event.dataTransfer).then(add).catch(fail);
  });
}
find("#pause").onclick = () => running.abort();
form.oninput = () => running && keepDraft();
form.onsubmit = (event) => {
  event.preventDefault();
  if (!running) start().catch(fail);
};
