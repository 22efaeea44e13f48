// Plays the case's videos, keeping the playback time when it switches video or has none.
//
// It dispatches "time" when the playback time changes, and "state" when it starts, stops or changes speed or video.

import { toast } from "../dialogs.js";
import { element } from "../dom.js";
import { clamp } from "../format.js";

export const SPEEDS = [0.25, 0.5, 1, 1.5, 2, 4, 8];
const NUDGE_S = 0.001; // a rounded timestamp may fall just before its frame
const LOAD_ERROR = "The video stopped loading. Check the connection, then reload the page.";

const nextEvent = (video, type) =>
  new Promise((resolve) => {
    for (const name of [type, "error"]) video.addEventListener(name, resolve, { once: true });
  });

export class Player extends EventTarget {
  video = null;
  speed = 1;
  #screen;
  #videos = new Map();
  #pendingSeek = 0; // a seek that has not been applied to the video yet
  #latestRequest = 0;
  #animationFrame;

  constructor(screen, { duration, frameStep }) {
    super();
    this.#screen = screen;
    Object.assign(this, { duration, frameStep });
  }

  get time() {
    return this.#pendingSeek ?? this.video.currentTime;
  }

  get playing() {
    return Boolean(this.video && !this.video.paused && !this.video.ended);
  }

  /** Switches to the video at `url`. The current video stays visible until the new one has the same frame ready. */
  async show(url) {
    const requestId = ++this.#latestRequest;
    if (!this.#videos.has(url)) this.#videos.set(url, this.#load(url));
    const video = await this.#videos.get(url);
    if (requestId !== this.#latestRequest || video === this.video || video.error) return;
    const { playing, time } = this;
    this.video?.pause();
    video.currentTime = time;
    await nextEvent(video, "seeked");
    if (requestId !== this.#latestRequest) return;
    const { playing: startedSince, time: latest } = this;
    if (this.video) this.video.hidden = true;
    this.video?.pause();
    this.video = Object.assign(video, { hidden: false, playbackRate: this.speed });
    this.#pendingSeek = Math.abs(latest - time) > NUDGE_S ? latest : null;
    this.#applySeek();
    if (playing || startedSince) this.play();
    this.#emit("state");
  }

  seek(seconds) {
    this.#pendingSeek = clamp(seconds + NUDGE_S, 0, this.duration - NUDGE_S);
    this.#applySeek();
    this.#emit("time");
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
    this.#emit("state");
  }

  stepSpeed(steps) {
    this.setSpeed(SPEEDS[SPEEDS.indexOf(this.speed) + steps] ?? this.speed);
  }

  async #load(src) {
    const video = element("video", { src, preload: "auto", playsinline: true, hidden: true, "aria-label": "The recording" });
    video.muted = true; // it has no sound, and muted videos may autoplay
    video.onerror = () => toast(LOAD_ERROR, { error: true });
    video.onseeked = () => this.#applySeek();
    video.onplay = video.onpause = () => {
      this.#emit("state");
      this.#tick();
    };
    video.onclick = () => this.toggle();
    this.#screen.prepend(video);
    await nextEvent(video, "loadedmetadata");
    return video;
  }

  /** Applies the pending seek once the last one has ended. Overlapping seeks during a drag would never show a frame. */
  #applySeek() {
    if (this.#pendingSeek === null || !this.video || this.video.seeking) return;
    this.video.currentTime = this.#pendingSeek;
    this.#pendingSeek = null;
  }

  #tick() {
    cancelAnimationFrame(this.#animationFrame);
    this.#emit("time");
    if (this.playing) this.#animationFrame = requestAnimationFrame(() => this.#tick());
  }

  #emit(type) {
    this.dispatchEvent(new Event(type));
  }
}
