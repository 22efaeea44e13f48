import { UNREACHABLE, csrfHeader, faultOf, showFault } from "./api.js";
import { pace } from "./words.js";

const form = document.querySelector("#upload");
const sending = form.querySelector("#sending");
const picker = form.elements.video;

/** Recorders number their files, so part 2 comes before part 10. */
function parts() {
  return [...picker.files].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

function showParts() {
  const items = parts().map((file) => {
    const item = document.createElement("li");
    item.appendChild(document.createElement("span")).textContent = file.name;
    return item;
  });
  const list = form.querySelector("#parts");
  list.replaceChildren(...items);
  list.hidden = !items.length;
  showFault("");
}

function setBusy(busy) {
  form.querySelector("fieldset").disabled = busy;
  sending.hidden = !busy;
  window.onbeforeunload = busy ? (event) => event.preventDefault() : null;
}

function showSent(done, seconds) {
  sending.querySelector("progress").value = done;
  const left = seconds > 2 ? (seconds * (1 - done)) / done : null;
  sending.querySelector("span").textContent = done < 1 ? `Uploading ${pace(done, left)}` : "Checking the recording…";
}

function upload(event) {
  event.preventDefault();
  const body = new FormData(form);
  body.delete("csrfmiddlewaretoken");
  body.delete("video");
  for (const file of parts()) body.append("video", file);

  const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
  const began = performance.now();
  request.upload.onprogress = ({ loaded, total }) => showSent(loaded / total, (performance.now() - began) / 1000);
  request.onabort = () => setBusy(false);
  request.onload = request.onerror = () => {
    setBusy(false);
    if (request.status === 201) location.assign(`/cases/${request.response.id}/`);
    else showFault(request.status ? faultOf(request.status, request.response) : UNREACHABLE);
  };
  sending.querySelector("button").onclick = () => request.abort();
  request.open("POST", form.action);
  request.responseType = "json";
  request.setRequestHeader(...csrfHeader());
  showFault("");
  showSent(0, 0);
  setBusy(true);
  request.send(body);
}

picker.addEventListener("change", showParts);
form.addEventListener("submit", upload);
