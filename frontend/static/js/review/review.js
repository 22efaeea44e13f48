// The case's episodes and comments, and every change to them. It sends "change".

import { read, send } from "../api.js";
import { toast } from "../dialogs.js";

const API = "/api/v1";
const OTHERS_MS = 20_000; // how often it looks for other people's changes

export const keyOf = (entry) => String(entry.episode ?? entry.review.id);
export const stands = ({ verdict, model }) => verdict === "confirmed" || (verdict === "unreviewed" && model !== null);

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
  #busy = new Set();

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

  /** `entry` is the episode as the person saw it, so that the server can tell if another has changed it since. */
  judge({ episode, review }, opinion) {
    const body = { analysis: this.#page.analysis, ...opinion };
    if (review) return this.#change("PATCH", `reviews/${review.id}/`, { ...body, version: review.version });
    return this.#change("POST", "reviews/", { ...body, episode });
  }

  async add(span) {
    const added = await this.judge({}, span);
    if (added) this.select({ review: added });
    return added;
  }

  remove({ review }) {
    return this.#change("DELETE", `reviews/${review.id}/?version=${review.version}`);
  }

  comment(text, about) {
    return this.#change("POST", "comments/", { case: this.#page.case, analysis: this.#page.analysis, text, ...about });
  }

  removeComment({ id }) {
    return this.#change("DELETE", `comments/${id}/`);
  }

  /** Gives the answer or, having said why, false. */
  async #change(method, path, body) {
    const subject = `${path} ${body?.episode}`;
    if (this.#busy.has(subject)) return false; // a double click
    this.#busy.add(subject);
    try {
      return (await send(method, `${API}/${path}`, body)) ?? true;
    } catch ({ status, message }) {
      toast(status === 404 ? "Not saved: someone has deleted it meanwhile." : message, { error: true });
      return false;
    } finally {
      await this.load().catch(() => {});
      this.#busy.delete(subject);
    }
  }
}
