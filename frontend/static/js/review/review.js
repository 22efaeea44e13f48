// Holds the case's episodes and comments, and saves changes to them. It dispatches "change".

import { get, send } from "../api.js";
import { confirmDialog, toast } from "../dialogs.js";

const API = "/api/v1";
const POLL_MS = 20_000; // to pick up other users' changes

export const keyOf = (entry) => String(entry.episode ?? entry.review.id);
export const needsReview = ({ verdict, model }) => verdict === "unreviewed" && model !== null;
export const isPossible = (entry) => needsReview(entry) && !entry.counts;
const versionOf = (review) => `${review?.id} ${review?.version}`;

/** The sections of the list, in order. A verdict moves none of the model's episodes, so none jumps under the pointer. */
export const GROUPS = ["likely", "people", "possible", "earlier"];
export function groupOf({ model, likely, origin, counts }) {
  if (model) return likely ? "likely" : "possible";
  return origin === "added" || counts ? "people" : "earlier";
}

async function getAllPages(url) {
  const rows = [];
  for (let page = 1, more = true; more; page++) {
    const response = await get(`${url}&page_size=500&page=${page}`);
    rows.push(...response.results);
    more = response.next;
  }
  return rows;
}

export class Review extends EventTarget {
  entries = [];
  comments = [];
  #page;
  #selectedKey = null;
  #latestRequest = 0;
  #pending = new Set();
  #queue = Promise.resolve();
  #ownVersions = new Set(); // the review versions that this page saved

  constructor(page) {
    super();
    this.#page = page;
    const poll = () => document.hidden || this.load().catch(() => {}); // the next poll may succeed
    setInterval(poll, POLL_MS);
    document.addEventListener("visibilitychange", poll);
  }

  get selected() {
    return this.entries.find((entry) => keyOf(entry) === this.#selectedKey);
  }

  /** The episodes by group and then by score. `entries` has them by start time. */
  get ranked() {
    const [group, score] = [(entry) => GROUPS.indexOf(groupOf(entry)), (entry) => entry.model?.score ?? 0];
    return this.entries.toSorted((one, other) => group(one) - group(other) || score(other) - score(one));
  }

  apiUrl(path, query = {}) {
    return `${API}/cases/${this.#page.case}/${path}?${new URLSearchParams({ analysis: this.#page.analysis, ...query })}`;
  }

  keyFrameUrl(seconds) {
    return this.apiUrl("key-frame/", { time_s: seconds.toFixed(2) });
  }

  select(entry) {
    this.#selectedKey = entry ? keyOf(entry) : null;
    this.dispatchEvent(new Event("change"));
  }

  async load() {
    const requestId = ++this.#latestRequest;
    const lists = [this.apiUrl("episodes/"), `${API}/comments/?case=${this.#page.case}`];
    const [entries, comments] = await Promise.all(lists.map(getAllPages));
    if (requestId !== this.#latestRequest) return;
    Object.assign(this, { entries, comments });
    this.dispatchEvent(new Event("change"));
  }

  /** Returns the latest version of an entry if this page made its last change, or else the version that the user saw. */
  withOwnChanges(displayed) {
    const latest = this.entries.find((entry) => keyOf(entry) === keyOf(displayed));
    return this.#ownVersions.has(versionOf(latest?.review)) ? latest : displayed;
  }

  /**
   * Saves a verdict or new times. `displayed` is the episode as the user saw it, so that the server can detect a conflict.
   * `changes` may be a function, which is given the episode as it is when the request is sent.
   */
  update(displayed, changes) {
    return this.#enqueue(["update", keyOf(displayed), changes], () => {
      const entry = this.withOwnChanges(displayed);
      const { episode, review } = entry;
      const body = changes instanceof Function ? changes(entry) : changes;
      return review ? this.#save("PATCH", `${review.id}/`, { ...body, version: review.version }) : this.#save("POST", "", { ...body, episode });
    });
  }

  async add(span) {
    const confirmOverlap = async (error) => {
      if (error.status !== 409) throw error;
      await this.load();
      const agreed = await confirmDialog("Add a second episode at this time?", { detail: error.message, action: "Add anyway" });
      return agreed && this.#save("POST", "", { ...span, allow_overlap: true });
    };
    const added = await this.#enqueue(["add", span], () => this.#save("POST", "", span).catch(confirmOverlap));
    if (added) this.select({ review: added });
    return added;
  }

  remove(displayed) {
    return this.#enqueue(["remove", keyOf(displayed)], () => {
      const { review } = this.withOwnChanges(displayed);
      return send("DELETE", `${API}/reviews/${review.id}/?version=${review.version}`);
    });
  }

  comment(text, target) {
    const body = { case: this.#page.case, analysis: this.#page.analysis, text, ...target };
    return this.#enqueue(["comment", text], () => send("POST", `${API}/comments/`, body));
  }

  removeComment({ id }) {
    return this.#enqueue(["removeComment", id], () => send("DELETE", `${API}/comments/${id}/`));
  }

  async #save(method, path, body) {
    const review = await send(method, `${API}/reviews/${path}`, { analysis: this.#page.analysis, ...body });
    this.#ownVersions.add(versionOf(review));
    return review;
  }

  /**
   * Queues a request behind earlier ones, and returns its response. On failure it shows a toast and returns false.
   * A request with the same `identity` as one that is pending is a double click, and is dropped.
   */
  async #enqueue(identity, request) {
    const key = JSON.stringify(identity);
    if (this.#pending.has(key)) return false;
    this.#pending.add(key);
    return (this.#queue = this.#queue.then(async () => {
      try {
        return (await request()) ?? true;
      } catch ({ status, message }) {
        toast(status === 404 ? "Not saved: someone else has deleted it." : message, { error: true });
        return false;
      } finally {
        await this.load().catch(() => {});
        this.#pending.delete(key);
      }
    }));
  }
}
