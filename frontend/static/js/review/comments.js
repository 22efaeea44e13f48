// Comments, under an episode or on the case.

import { confirmDialog } from "../dialogs.js";
import { element, icon } from "../dom.js";
import { formatClock, formatLocalTime } from "../format.js";

const MAX_LENGTH = 2000;

/** Renders a comment. `subjectLink` is an optional element that links to its episode or time. */
export function commentItem(comment, { page, review }, subjectLink) {
  async function remove() {
    if (await confirmDialog("Delete this comment?", { action: "Delete", danger: true })) review.removeComment(comment);
  }
  const mayDelete = page.user.isAdmin || (page.user.reviews && comment.author === page.user.name);
  const head = element(
    "div",
    { class: "row tight" },
    element("strong", {}, comment.author ?? "A former user"),
    subjectLink,
    element("small", { class: "muted grow" }, formatLocalTime(comment.created_at)),
    mayDelete && element("button", { class: "quiet small square", "aria-label": "Delete comment", onclick: remove }, icon("trash")),
  );
  return element("li", { class: "comment" }, head, element("p", {}, comment.text));
}

export function commentForm(label, save) {
  const text = element("textarea", { rows: 1, maxlength: MAX_LENGTH, placeholder: label, "aria-label": label });
  const form = element("form", { class: "write" }, text, element("button", { class: "small" }, "Comment"));
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (text.value.trim() && (await save(text.value))) form.reset();
  };
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  return form;
}

/** Renders the form for a timed comment. The time is fixed when typing starts, since the video keeps playing. */
function timedCommentForm(player, review) {
  let time_s = null;
  const form = commentForm("Comment on this moment", (text) => review.comment(text, { time_s }));
  const [field, timeBadge] = [form.querySelector("textarea"), element("output", { class: "badge accent number", hidden: true })];
  function setTime(seconds) {
    time_s = seconds;
    Object.assign(timeBadge, { hidden: seconds === null, textContent: formatClock(seconds) });
  }
  field.onfocus = field.onpointerdown = () => field.value || setTime(player.time);
  field.oninput = () => time_s ?? setTime(player.time); // a second comment, with no click between
  field.onblur = () => field.value || setTime(null);
  form.onreset = () => setTime(null);
  form.prepend(timeBadge);
  return form;
}

export function connectComments(context) {
  const { page, player, review, goTo } = context;
  const panel = document.querySelector("#comments");
  let rendered;

  function subjectLink({ review: id, time_s }) {
    const entry = review.entries.find((one) => one.review?.id === id);
    const link = (text, onclick) => element("button", { class: "badge accent", onclick }, text);
    if (entry) return link(`Episode ${entry.label}`, () => goTo(entry));
    return time_s !== null && link(formatClock(time_s), () => player.seek(time_s));
  }

  if (page.user.reviews) panel.append(timedCommentForm(player, review));
  review.addEventListener("change", () => {
    const { comments, entries } = review;
    const state = JSON.stringify([comments, entries.map((entry) => entry.review?.id)]);
    if (rendered === state) return;
    rendered = state;
    panel.querySelector("ol").replaceChildren(...comments.map((comment) => commentItem(comment, context, subjectLink(comment))));
    panel.querySelector(".empty").hidden = comments.length > 0;
    document.querySelector("#comments-tab .badge").textContent = comments.length;
  });
}
