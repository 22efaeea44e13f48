// What a reviewer can do. The buttons and the keys call the same functions.

import { send, watch } from "../api.js";
import { ask, toast } from "../dialogs.js";
import { element } from "../dom.js";
import { refresh } from "../live.js";
import { clamp } from "./format.js";
import { keyOf } from "./review.js";

const NEW_EPISODE_S = 10;
const CLIP_S = 30;
const DOUBLE_PRESS_MS = 800;

export function reviewerTasks(page, player, review, editor) {
  const sameVersion = (entry) => review.entries.some((now) => keyOf(now) === keyOf(entry) && now.review?.version === entry.review?.version);
  let lastPress = {};

  function from(seconds, length) {
    const start_s = clamp(seconds, 0, page.duration - Math.min(length, page.duration));
    return { start_s, end_s: Math.min(start_s + length, page.duration) };
  }

  async function download(job) {
    refresh();
    const ended = await watch(`/api/v1/jobs/${job.id}/`);
    refresh();
    if (ended?.error) toast(`The clip failed: ${ended.error}`, { error: true });
    if (ended?.state !== "succeeded") return;
    element("a", { href: new URL(ended.files["clip.mp4"]).pathname, download: true }).click();
    toast("The clip is in your downloads.");
  }

  return {
    /** The same verdict again takes it back, unless the two presses are a double click. */
    judge(entry, verdict, { detail: clicks, timeStamp }) {
      const press = `${keyOf(entry)} ${verdict}`;
      const isDouble = press === lastPress.press && (clicks > 1 || timeStamp - lastPress.timeStamp < DOUBLE_PRESS_MS);
      lastPress = { press, timeStamp };
      if (isDouble) return false;
      if (entry.verdict !== verdict) return review.judge(entry, { verdict });
      return entry.origin === "model" && review.judge(entry, { verdict: "unreviewed" });
    },

    trim(entry) {
      const withTimes = (span) => ({ verdict }) => ({ ...span, verdict: verdict === "unreviewed" ? "confirmed" : verdict });
      editor.open({
        title: `Trim episode ${entry.label}`,
        action: "Save times",
        span: entry,
        save: async (span) => (await review.judge(entry, withTimes(span))) || !sameVersion(review.withOwnChanges(entry)),
      });
    },

    untrim: (entry) => review.judge(entry, { start_s: null, end_s: null }),

    add(span = from(player.time, clamp(page.duration - player.time, 1, NEW_EPISODE_S))) {
      document.querySelector("#episodes-tab").click();
      player.seek(span.start_s);
      editor.open({ title: "New episode", action: "Add episode", span, save: (chosen) => review.add(chosen) });
    },

    async remove(entry) {
      const detail = entry.review.comments.length ? "Its comments stay with the case." : "No finding of the model's is lost.";
      if (await ask(`Delete the review of episode ${entry.label}?`, { detail, action: "Delete", danger: true })) review.remove(entry);
    },

    clip(span = from(player.time - CLIP_S / 2, CLIP_S)) {
      async function save(chosen, overlay) {
        try {
          const body = { ...chosen, overlay: overlay && Boolean(page.overlay), analysis: page.analysis };
          download(await send("POST", `/api/v1/cases/${page.case}/clips/`, body));
          toast("Making the clip. It downloads when it is ready.");
          return true;
        } catch ({ message }) {
          toast(message, { error: true });
          return false;
        }
      }
      editor.open({ title: "Clip", action: "Export clip", span, asksOverlay: Boolean(page.overlay), save });
    },
  };
}
