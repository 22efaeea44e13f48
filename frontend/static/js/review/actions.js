// A reviewer's actions, shared by the buttons and the keyboard shortcuts.

import { pollJob, send } from "../api.js";
import { confirmDialog, toast } from "../dialogs.js";
import { element } from "../dom.js";
import { clamp } from "../format.js";
import { refresh } from "../live.js";
import { keyOf } from "./review.js";

const NEW_EPISODE_S = 10;
const CLIP_S = 30;
const DOUBLE_PRESS_MS = 800;

export function reviewerActions(page, player, review, editor) {
  const sameVersion = (entry) => review.entries.some((now) => keyOf(now) === keyOf(entry) && now.review?.version === entry.review?.version);
  let lastPress = {};

  function rangeFrom(seconds, length) {
    const start_s = clamp(seconds, 0, page.duration - Math.min(length, page.duration));
    return { start_s, end_s: Math.min(start_s + length, page.duration) };
  }

  async function downloadClip(job) {
    refresh();
    const ended = await pollJob(`/api/v1/jobs/${job.id}/`);
    refresh();
    if (ended?.error) toast(`The clip failed: ${ended.error}`, { error: true });
    if (ended?.state !== "succeeded") return;
    element("a", { href: new URL(ended.files["clip.mp4"]).pathname, download: true }).click();
    toast("The clip is in your downloads.");
  }

  return {
    /** Sets a verdict, or withdraws it if it is already set. A double click counts as one press. */
    toggleVerdict(entry, verdict, { detail: clicks, timeStamp }) {
      const press = `${keyOf(entry)} ${verdict}`;
      const isDouble = press === lastPress.press && (clicks > 1 || timeStamp - lastPress.timeStamp < DOUBLE_PRESS_MS);
      lastPress = { press, timeStamp };
      if (isDouble) return false;
      if (entry.verdict !== verdict) return review.update(entry, { verdict });
      return entry.origin === "model" && review.update(entry, { verdict: "unreviewed" });
    },

    trim(entry) {
      const withTimes = (span) => ({ verdict }) => ({ ...span, verdict: verdict === "unreviewed" ? "confirmed" : verdict });
      editor.open({
        title: `Trim episode ${entry.label}`,
        action: "Save times",
        span: entry,
        save: async (span) => (await review.update(entry, withTimes(span))) || !sameVersion(review.withOwnChanges(entry)),
      });
    },

    untrim: (entry) => review.update(entry, { start_s: null, end_s: null }),

    add(span = rangeFrom(player.time, clamp(page.duration - player.time, 1, NEW_EPISODE_S))) {
      document.querySelector("#episodes-tab").click();
      player.seek(span.start_s);
      editor.open({ title: "New episode", action: "Add episode", span, save: (range) => review.add(range) });
    },

    async remove(entry) {
      const detail = entry.review.comments.length ? "Its comments stay with the case." : "The model's findings are not affected.";
      if (await confirmDialog(`Delete the review of episode ${entry.label}?`, { detail, action: "Delete", danger: true })) review.remove(entry);
    },

    clip(span = rangeFrom(player.time - CLIP_S / 2, CLIP_S)) {
      async function save(range, overlay) {
        try {
          const body = { ...range, overlay: overlay && Boolean(page.overlay), analysis: page.analysis };
          downloadClip(await send("POST", `/api/v1/cases/${page.case}/clips/`, body));
          toast("Preparing the clip. It downloads when it is ready.");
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
