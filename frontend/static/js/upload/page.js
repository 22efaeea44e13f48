// The page on which a case is uploaded.

import { read, send } from "../api.js";
import { ask } from "../dialogs.js";
import { bodyOf, clearFaults, showFault } from "../forms.js";
import { refresh } from "../live.js";
import { count, size } from "../words.js";
import { dropped, inRecordersOrder, mayBeVideo, picked, recordings } from "./choosing.js";
import { Meter } from "./meter.js";
import { Parts } from "./parts.js";
import { addressOf, begin, earlier, fingerprint, outwait, unfinished, upload } from "./tus.js";

const DRAFT = "trocar.draft"; // what was typed and the parts' order, for this tab alone
const MAX_NAMES = 10; // in a message
const { title } = document;

const form = document.querySelector("#upload");
const find = (selector) => form.querySelector(selector);
const parts = new Parts(find("#parts"), changed);
const meter = new Meter(find("#sending"));
const draft = JSON.parse(sessionStorage.getItem(DRAFT)) ?? { fields: {}, order: [] };
const sum = (of) => parts.usable.reduce((bytes, part) => bytes + of(part), 0);
const total = () => sum(({ file }) => file.size);
const listed = (names) => names.slice(0, MAX_NAMES).join(", ") + (names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : "");
let running = null;

function fail({ message, fields }) {
  showFault(form, { message, fields });
  find("[data-fault]").scrollIntoView({ block: "center" });
}

function changed(removed) {
  find("#chosen").hidden = !parts.all.length;
  find("#total").textContent = `${count(parts.usable.length, "part")} · ${size(total())}`;
  find("#start").textContent = sum(({ sent }) => sent) ? "Go on uploading" : "Upload and analyse";
  if (!removed) return;
  clearFaults(form);
  draft.order = draft.order.filter((each) => each !== removed.fingerprint);
  discard([removed]).then(showMissing).then(() => refresh(), fail);
}

/** The names of the unfinished uploads that may be further parts of an operation whose upload is being resumed. */
async function missingParts() {
  if (!parts.all.some(({ resumed }) => resumed)) return [];
  const chosen = new Set(parts.all.map((part) => part.fingerprint));
  const others = (await unfinished()).filter((each) => !chosen.has(each.fingerprint) && mayBeVideo(each.name));
  return others.map(({ name }) => name).reverse();
}

async function showMissing() {
  const names = await missingParts();
  find("#missing").hidden = !names.length;
  find("#missing .name").textContent = listed(names);
}

/** Asks before a case is made without a refused part, or without the rest of an interrupted upload. */
async function confirmParts(patience) {
  const refused = parts.all.filter(({ refusal }) => refusal).map(({ path }) => path);
  const names = [...refused, ...(await outwait(missingParts, patience))];
  const detail = `It would not include ${listed(names)}. Its times and figures would cover only the ${count(parts.usable.length, "part")} that it has.`;
  return !names.length || ask("Make the case with parts missing?", { detail, action: "Leave them out" });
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
  // A refused file gives way to another copy of it, and a wholly refused recording to the next one.
  const isReplaced = ({ refusal, path }) => refusal && (!parts.usable.length || videos.some((video) => video.path === path));
  const all = parts.all.filter((part) => !isReplaced(part));
  const most = Number(form.dataset.mostParts);
  if (!videos.length) throw new Error("There is no recording among these files. Choose the recorder's video files, or their folder.");
  if (all.length + videos.length > most) throw new Error(`A case may have at most ${most} parts. Choose the files of one operation.`);
  for (const video of videos) {
    video.fingerprint = await fingerprint(video.file);
    const begun = await earlier(video.fingerprint);
    Object.assign(video, { sent: begun?.offset ?? 0, resumed: Boolean(begun), refusal: video.file.size ? null : "The file is empty." });
    const same = all.find((part) => part.fingerprint === video.fingerprint);
    if (same) Object.assign(same, video); // its drive may have come back under another letter
    else all.push(video);
  }
  const place = (part) => draft.order.indexOf(part.fingerprint);
  const isDrafted = all.every((part) => place(part) >= 0);
  if (isDrafted && all.length === draft.order.length) restoreDraft();
  if (!parts.reordered) all.sort(isDrafted ? (a, b) => place(a) - place(b) : inRecordersOrder);
  const others = chosen.length - videos.length;
  find("#others").textContent = others ? `Left out, as not video: ${count(others, "file")}.` : "";
  parts.all = all;
  await showMissing();
}

/** Begins every part's upload before a byte of any is sent, so that too little room is reported at once. */
async function reserve() {
  const unsent = sum(({ file, sent }) => file.size - sent);
  try {
    for (const part of parts.usable) part.sent = (await begin(part.file, unsent)).offset;
  } catch (fault) {
    if (fault.status !== 507) throw fault;
    await discard(parts.usable.filter(({ sent }) => !sent));
    throw new Error(parts.usable.length > 1 ? `The server has no room for all ${size(total())}. Delete old cases or unfinished uploads, or ask an admin to make room.` : fault.message);
  }
}

async function sendParts(patience) {
  await outwait(reserve, patience);
  const uploads = [];
  for (const part of parts.usable) {
    const onProgress = (sent) => {
      part.sent = sent;
      parts.showState(part);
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

/** Marks the part that the server refused, if it names one, and frees its room. */
async function markRefused({ fields = {}, message }) {
  const part = parts.usable.find((_, position) => `parts.${position}` in fields);
  if (!part) return;
  Object.assign(part, { refusal: message, sent: 0 });
  parts.showState(part);
  await discard([part]);
}

async function start() {
  clearFaults(form);
  if (!parts.usable.length) throw new Error(parts.all.length ? "Choose another recording: this one was refused." : "Choose a recording first.");
  setRunning(new AbortController());
  const { signal } = running;
  const patience = { signal, onWaiting: () => meter.say("The server cannot be reached. The upload will go on when it can.") };
  try {
    meter.say("Starting…");
    if (!(await confirmParts(patience))) return setRunning(null);
    draft.order = parts.all.map((part) => part.fingerprint);
    keepDraft();
    const { id } = await makeCase(await sendParts(patience), patience);
    sessionStorage.removeItem(DRAFT);
    window.onbeforeunload = null;
    location.assign(`/cases/${id}/`);
  } catch (fault) {
    await markRefused(fault).finally(() => setRunning(null));
    await refresh(); // first, because it moves the form
    if (!signal.aborted) fail(fault);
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

/** Only for exactly the files that it was typed for: no others may get its name, or go unblurred as its bench did. */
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
