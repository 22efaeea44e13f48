// The case's episodes and comments, and every change to them. It sends "change".

import { read, send } from "../api.js";
import { ask, toast } from "../dialogs.js";

const API = "/api/v1";
const OTHERS_MS = 20_000; // how often it looks for other people's changes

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

async function readAll(url) {
  const rows = [];
  for (let page = 1, more = true; more; page++) {
    const answer = await read(`${url}&page_size=500&page=${page}`);
    rows.push(...answer.results);
    more = answer.next;
  }
  return rows;
}

export class Review extends EventTarget {
  entries = [];
  comments = [];
  #page;
  #key = null;
  #turn = 0;
  #pending = new Set();
  #queue = Promise.resolve();
  #ownVersions = new Set(); // of reviews, as this page saved them

  constructor(page) {
    super();
    this.#page = page;
    const look = () => document.hidden || this.load().catch(() => {}); // the next look may get through
    setInterval(look, OTHERS_MS);
    document.addEventListener("visibilitychange", look);
  }

  get selected() {
    return this.entries.find((entry) => keyOf(entry) === this.#key);
  }

  /** `entries` are in order of start. These are by group, and then by score. */
  get ranked() {
    const [group, score] = [(entry) => GROUPS.indexOf(groupOf(entry)), (entry) => entry.model?.score ?? 0];
    return this.entries.toSorted((one, other) => group(one) - group(other) || score(other) - score(one));
  }

  address(path, query = {}) {
    return `${API}/cases/${this.#page.case}/${path}?${new URLSearchParams({ analysis: this.#page.analysis, ...query })}`;
  }

  keyFrame(seconds) {
    return this.address("key-frame/", { time_s: seconds.toFixed(2) });
  }

  select(entry) {
    this.#key = entry ? keyOf(entry) : null;
    this.dispatchEvent(new Event("change"));
  }

  async load() {
    const turn = ++this.#turn;
    const lists = [this.address("episodes/"), `${API}/comments/?case=${this.#page.case}`];
    const [entries, comments] = await Promise.all(lists.map(readAll));
    if (turn !== this.#turn) return;
    Object.assign(this, { entries, comments });
    this.dispatchEvent(new Event("change"));
  }

  /** Returns the entry as it is now if this page made its latest change, and otherwise as the person saw it. */
  withOwnChanges(seen) {
    const latest = this.entries.find((entry) => keyOf(entry) === keyOf(seen));
    return this.#ownVersions.has(versionOf(latest?.review)) ? latest : seen;
  }

  /**
   * `seen` is the episode as the person saw it, so that the server can tell if someone else has changed it since.
   * `opinion` may be a function of the episode as it is when the change is sent.
   */
  judge(seen, opinion) {
    return this.#change(["judge", keyOf(seen), opinion], () => {
      const entry = this.withOwnChanges(seen);
      const { episode, review } = entry;
      const body = opinion instanceof Function ? opinion(entry) : opinion;
      return review ? this.#save("PATCH", `${review.id}/`, { ...body, version: review.version }) : this.#save("POST", "", { ...body, episode });
    });
  }

  async add(span) {
    const askAgain = async (fault) => {
      if (fault.status !== 409) throw fault;
      await this.load();
      const agreed = await ask("Add a second episode at this time?", { detail: fault.message, action: "Add anyway" });
      return agreed && this.#save("POST", "", { ...span, allow_overlap: true });
    };
    const added = await this.#change(["add", span], () => this.#save("POST", "", span).catch(askAgain));
    if (added) this.select({ review: added });
    return added;
  }

  remove(seen) {
    return this.#change(["remove", keyOf(seen)], () => {
      const { review } = this.withOwnChanges(seen);
      return send("DELETE", `${API}/reviews/${review.id}/?version=${review.version}`);
    });
  }

  comment(text, about) {
    const body = { case: this.#page.case, analysis: this.#page.analysis, text, ...about };
    return this.#change(["comment", text], () => send("POST", `${API}/comments/`, body));
  }

  removeComment({ id }) {
    return this.#change(["removeComment", id], () => send("DELETE", `${API}/comments/${id}/`));
  }

  async #save(method, path, body) {
    const review = await send(method, `${API}/reviews/${path}`, { analysis: this.#page.analysis, ...body });
    this.#ownVersions.add(versionOf(review));
    return review;
  }

  /**
   * Runs a request once the earlier ones have ended, and returns its answer or, having said why, false.
   * A request with the same `identity` as one that is pending is a double click, and is dropped.
   */
  async #change(identity, request) {
    const key = JSON.stringify(identity);
    if (this.#pending.has(key)) return false;
    this.#pending.add(key);
    return (this.#queue = this.#queue.then(async () => {
      try {
        return (await request()) ?? true;
      } catch ({ status, message }) {
        toast(status === 404 ? "Not saved: someone has deleted it meanwhile." : message, { error: true });
        return false;
      } finally {
        await this.load().catch(() => {});
        this.#pending.delete(key);
      }
    }));
  }
}
