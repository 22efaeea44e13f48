// Plays one of the case's videos, and keeps the moment when it changes to another or has none.
//
// It sends "time" whenever the moment changes, and "state" when it starts, stops or changes its speed or video.

import { toast } from "../dialogs.js";
import { element } from "../dom.js";
import { clamp } from "./format.js";

export const SPEEDS = [0.25, 0.5, 1, 1.5, 2, 4, 8];
const NUDGE_S = 0.001; // times are rounded, so a frame's own may lie just before it
const BROKEN = "The video stopped loading. Check the connection, then reload the page.";

const next = (video, type) =>
  new Promise((resolve) => {
    for (const name of [type, "error"]) video.addEventListener(name, resolve, { once: true });
  });

export class Player extends EventTarget {
  video = null;
  speed = 1;
  #screen;
  #videos = new Map();
  #wanted = 0; // a moment that the video has not yet been sent to
  #turn = 0;
  #frame;

  constructor(screen, { duration, frameStep }) {
    super();
    this.#screen = screen;
    Object.assign(this, { duration, frameStep });
  }

  get time() {
    return this.#wanted ?? this.video.currentTime;
  }

  get playing() {
    return Boolean(this.video && !this.video.paused && !this.video.ended);
  }

  /** The video that is showing stays until the new one has the same frame ready. */
  async show(url) {
    const turn = ++this.#turn;
    if (!this.#videos.has(url)) this.#videos.set(url, this.#load(url));
    const video = await this.#videos.get(url);
    if (turn !== this.#turn || video === this.video || video.error) return;
    const { playing, time } = this;
    this.video?.pause();
    video.currentTime = time;
    await next(video, "seeked");
    if (turn !== this.#turn) return;
    const { playing: startedSince, time: latest } = this;
    if (this.video) this.video.hidden = true;
    this.video?.pause();
    this.video = Object.assign(video, { hidden: false, playbackRate: this.speed });
    this.#wanted = Math.abs(latest - time) > NUDGE_S ? latest : null;
    this.#catchUp();
    if (playing || startedSince) this.play();
    this.#tell("state");
  }

  seek(seconds) {
    this.#wanted = clamp(seconds + NUDGE_S, 0, this.duration - NUDGE_S);
    this.#catchUp();
    this.#tell("time");
  }

  step(frames) {
    this.video?.pause();
    this.seek(this.time + frames * this.frameStep - NUDGE_S);
  }

  play() {
    this.video?.play().catch(() => {}); // paused again before it began
  }

  toggle() {
    if (this.playing) this.video.pause();
    else this.play();
  }

  setSpeed(speed) {
    this.speed = speed;
    if (this.video) this.video.playbackRate = speed;
    this.#tell("state");
  }

  faster(steps) {
    this.setSpeed(SPEEDS[SPEEDS.indexOf(this.speed) + steps] ?? this.speed);
  }

  async #load(src) {
    const video = element("video", { src, preload: "auto", playsinline: true, hidden: true, "aria-label": "The recording" });
    video.muted = true; // it has no sound, and so may start by itself
    video.onerror = () => toast(BROKEN, { error: true });
    video.onseeked = () => this.#catchUp();
    video.onplay = video.onpause = () => {
      this.#tell("state");
      this.#tick();
    };
    video.onclick = () => this.toggle();
    this.#screen.prepend(video);
    await next(video, "loadedmetadata");
    return video;
  }

  /** One seek at a time: a drag that began a new one at each move would never show a frame. */
  #catchUp() {
    if (this.#wanted === null || !this.video || this.video.seeking) return;
    this.video.currentTime = this.#wanted;
    this.#wanted = null;
  }

  #tick() {
    cancelAnimationFrame(this.#frame);
    this.#tell("time");
    if (this.playing) this.#frame = requestAnimationFrame(() => this.#tick());
  }

  #tell(type) {
    this.dispatchEvent(new Event(type));
  }
}
