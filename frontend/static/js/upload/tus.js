// Sends a file by tus. The server remembers what it has of each file, so the browser stores nothing.

import "../../vendor/tus-js-client/tus.min.js";
import { Fault, csrfHeader, pause, read, send } from "../api.js";

const UPLOADS = "/api/v1/uploads/";
const CHUNK_BYTES = 2 ** 25; // so that a proxy which buffers requests holds little
const SAMPLES = 8;
const SAMPLE_BYTES = 2 ** 14;
const STALLED_MS = 60_000;
const PASSING = [0, 408, 409, 429, 502, 503, 504]; // statuses after which it is worth trying again
const WAITS_MS = [500, 1000, 2000, 4000, 8000];

/** Recorders reuse names, cut files at one size, and may have no clock: so it also samples the content. */
export async function fingerprint(file) {
  const starts = Array.from({ length: SAMPLES }, (_, n) => Math.floor((n * file.size) / SAMPLES));
  const samples = new Blob([file.name, ...starts.map((start) => file.slice(start, start + SAMPLE_BYTES))]);
  const bytes = new Uint8Array(await samples.arrayBuffer().catch(() => Promise.reject(unreadable(file))));
  const hash = bytes.reduce((sum, byte) => Math.imul(sum ^ byte, 16777619), 2166136261) >>> 0; // FNV-1a
  return `${file.size}-${file.lastModified}-${hash}`;
}

const unreadable = (file) => new Error(`${file.name} cannot be read. Check that its drive is plugged in, and choose it again.`);

/** The user's earlier upload of a file with this fingerprint, if there is one. */
export async function earlier(print) {
  return (await read(`${UPLOADS}?fingerprint=${print}`)).results[0];
}

/** All of the user's uploads that nothing has been made of yet. */
export async function unfinished(url = UPLOADS) {
  const { results, next } = await read(url);
  return next ? [...results, ...(await unfinished(UPLOADS + new URL(next).search))] : results;
}

/** The file's upload, begun if it has none. The server refuses here if it has no room for `totalBytes`. */
export async function begin(file, totalBytes = file.size) {
  if (!file.size) throw new Error(`${file.name}: the file is empty`);
  const print = await fingerprint(file);
  const base64 = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  const metadata = `filename ${base64(file.name)},fingerprint ${base64(print)}`;
  const headers = { "Tus-Resumable": "1.0.0", "Upload-Length": file.size, "Upload-Metadata": metadata, "Trocar-Total-Length": totalBytes };
  return (await earlier(print)) ?? send("POST", UPLOADS, undefined, { headers });
}

export const addressOf = (id) => `${UPLOADS}${id}/`;

/** Calls `attempt` until it works, or fails for a reason that waiting will not mend. */
export async function outwait(attempt, { signal, onWaiting } = {}) {
  for (let failures = 0; ; failures++) {
    signal?.throwIfAborted();
    try {
      return await attempt();
    } catch (fault) {
      if (!PASSING.includes(fault.status)) throw fault;
    }
    onWaiting?.();
    await Promise.race([
      pause(WAITS_MS[failures] ?? WAITS_MS.at(-1)),
      new Promise((resolve) => signal?.addEventListener("abort", resolve, { once: true })),
    ]);
  }
}

/** Gives the id of the finished upload. It outwaits a lost connection and a server that restarts. */
export function upload(file, { onProgress, onWaiting, signal } = {}) {
  const attempt = async () => {
    const { id } = await begin(file);
    await transfer(file, id, onProgress, signal);
    return id;
  };
  return outwait(attempt, { signal, onWaiting });
}

function transfer(file, id, onProgress, signal) {
  signal?.throwIfAborted();
  let resolve, reject;
  const promise = new Promise((...ends) => ([resolve, reject] = ends));
  let watchdog;
  const awake = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => reject(new Fault(0)), STALLED_MS); // a dropped network may never say so
  };
  const sending = new window.tus.Upload(file, {
    uploadUrl: addressOf(id),
    onBeforeRequest: (request) => Object.entries(csrfHeader()).forEach((header) => request.setHeader(...header)), // a login changes it
    chunkSize: CHUNK_BYTES,
    retryDelays: null,
    storeFingerprintForResuming: false,
    onProgress(sent) {
      awake();
      onProgress?.(sent);
    },
    onSuccess: resolve,
    onError: async ({ originalResponse: answer }) => reject(await faultOf(answer)),
  });
  signal?.addEventListener("abort", () => reject(signal.reason), { once: true });
  awake();
  sending.start();
  return promise.finally(() => {
    clearTimeout(watchdog);
    sending.abort();
  });
}

async function faultOf(answer) {
  if (answer?.getStatus() === 404) return new Fault(409); // it has expired or is lost, so the next attempt begins anew
  if (answer?.getStatus() === 413) return new Fault(413, { detail: "A proxy refuses requests of 32 MB. Ask an admin to raise its limit." });
  return new Fault(answer?.getStatus() ?? 0, await new Response(answer?.getBody()).json().catch(() => null));
}
