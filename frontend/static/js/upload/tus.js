// Resumable uploads by tus. The server tracks each file's progress, so the browser stores nothing.

import "../../vendor/tus-js-client/tus.min.js";
import { ApiError, get, requestHeaders, send, sleep } from "../api.js";

const UPLOADS = "/api/v1/uploads/";
const CHUNK_BYTES = 2 ** 25; // so that a proxy which buffers requests holds little
const SAMPLES = 8;
const SAMPLE_BYTES = 2 ** 14;
const STALLED_MS = 60_000;
const RETRY_STATUSES = [0, 408, 409, 429, 502, 503, 504]; // 0 is a network error
const RETRY_DELAYS_MS = [500, 1000, 2000, 4000, 8000];

/** Returns an id for a file. It samples the content, because recorders reuse names and sizes, and may have no clock. */
export async function fingerprint(file) {
  const starts = Array.from({ length: SAMPLES }, (_, n) => Math.floor((n * file.size) / SAMPLES));
  const samples = new Blob([file.name, ...starts.map((start) => file.slice(start, start + SAMPLE_BYTES))]);
  const bytes = new Uint8Array(await samples.arrayBuffer().catch(() => Promise.reject(unreadableError(file))));
  const hash = bytes.reduce((sum, byte) => Math.imul(sum ^ byte, 16777619), 2166136261) >>> 0; // FNV-1a
  return `${file.size}-${file.lastModified}-${hash}`;
}

const unreadableError = (file) => new Error(`${file.name} cannot be read. Check that its drive is plugged in, and choose it again.`);

/** Returns the user's earlier upload with this fingerprint, if any. */
export async function findUpload(fileId) {
  return (await get(`${UPLOADS}?fingerprint=${fileId}`)).results[0];
}

/** Returns the user's uploads that are not yet part of anything. */
export async function listUnfinishedUploads(url = UPLOADS) {
  const { results, next } = await get(url);
  return next ? [...results, ...(await listUnfinishedUploads(UPLOADS + new URL(next).search))] : results;
}

/** Returns the file's upload, creating it if needed. The server refuses if it has no room for `totalBytes`. */
export async function getOrCreateUpload(file, totalBytes = file.size) {
  if (!file.size) throw new Error(`${file.name}: the file is empty`);
  const fileId = await fingerprint(file);
  const base64 = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  const metadata = `filename ${base64(file.name)},fingerprint ${base64(fileId)}`;
  const headers = { "Tus-Resumable": "1.0.0", "Upload-Length": file.size, "Upload-Metadata": metadata, "Trocar-Total-Length": totalBytes };
  return (await findUpload(fileId)) ?? send("POST", UPLOADS, undefined, { headers });
}

export const uploadUrl = (id) => `${UPLOADS}${id}/`;

/** Calls `attempt`, with backoff, until it succeeds or fails with an error that is not temporary. */
export async function retry(attempt, { signal, onWaiting } = {}) {
  for (let failures = 0; ; failures++) {
    signal?.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      if (!RETRY_STATUSES.includes(error.status)) throw error;
    }
    onWaiting?.();
    await Promise.race([
      sleep(RETRY_DELAYS_MS[failures] ?? RETRY_DELAYS_MS.at(-1)),
      new Promise((resolve) => signal?.addEventListener("abort", resolve, { once: true })),
    ]);
  }
}

/** Uploads a file and returns the upload's id. Retries after a lost connection or a server restart. */
export function upload(file, { onProgress, onWaiting, signal } = {}) {
  const attempt = async () => {
    const { id } = await getOrCreateUpload(file);
    await transfer(file, id, onProgress, signal);
    return id;
  };
  return retry(attempt, { signal, onWaiting });
}

function transfer(file, id, onProgress, signal) {
  signal?.throwIfAborted();
  let resolve, reject;
  const promise = new Promise((...callbacks) => ([resolve, reject] = callbacks));
  let watchdog;
  const resetWatchdog = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => reject(new ApiError(0)), STALLED_MS); // a dropped connection may raise no error
  };
  const sending = new window.tus.Upload(file, {
    uploadUrl: uploadUrl(id),
    onBeforeRequest: (request) => Object.entries(requestHeaders()).forEach((header) => request.setHeader(...header)), // a login changes it
    chunkSize: CHUNK_BYTES,
    retryDelays: null,
    storeFingerprintForResuming: false,
    onProgress(sent) {
      resetWatchdog();
      onProgress?.(sent);
    },
    onSuccess: resolve,
    onError: async ({ originalResponse: response }) => reject(await toApiError(response)),
  });
  signal?.addEventListener("abort", () => reject(signal.reason), { once: true });
  resetWatchdog();
  sending.start();
  return promise.finally(() => {
    clearTimeout(watchdog);
    sending.abort();
  });
}

async function toApiError(response) {
  if (response?.getStatus() === 404) return new ApiError(409); // the upload has expired or is lost, so the retry starts a new one
  if (response?.getStatus() === 413) return new ApiError(413, { detail: "A proxy refuses requests of 32 MB. Ask an admin to raise its limit." });
  return new ApiError(response?.getStatus() ?? 0, await new Response(response?.getBody()).json().catch(() => null));
}
