// Comments, under an episode or on the case.

import { ask } from "../dialogs.js";
import { element, icon } from "../dom.js";
import { localTime } from "../words.js";
import { clock } from "./format.js";

const MOST_LETTERS = 2000;

/** `about` is an element that says what it is about, where that is not plain. */
export function commentItem(comment, { page, review }, about) {
  async function remove() {
    if (await ask("Delete this comment?", { action: "Delete", danger: true })) review.removeComment(comment);
  }
  const mayDelete = page.user.isAdmin || (page.user.reviews && comment.author === page.user.name);
  const head = element(
    "div",
    { class: "row tight" },
    element("strong", {}, comment.author ?? "A former user"),
    about,
    element("small", { class: "muted grow" }, localTime(comment.created_at)),
    mayDelete && element("button", { class: "quiet small square", "aria-label": "Delete comment", onclick: remove }, icon("trash")),
  );
  return element("li", { class: "comment" }, head, element("p", {}, comment.text));
}

export function commentForm(label, save) {
  const text = element("textarea", { rows: 1, maxlength: MOST_LETTERS, placeholder: label, "aria-label": label });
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

/** Its time is that at which the person began the comment, since the video plays on while they write. */
function momentForm(player, review) {
  let time_s = null;
  const form = commentForm("Comment on this moment", (text) => review.comment(text, { time_s }));
  const [field, shown] = [form.querySelector("textarea"), element("output", { class: "badge accent number", hidden: true })];
  function pin(seconds) {
    time_s = seconds;
    Object.assign(shown, { hidden: seconds === null, textContent: clock(seconds) });
  }
  field.onfocus = field.onpointerdown = () => field.value || pin(player.time);
  field.oninput = () => time_s ?? pin(player.time); // a second comment, with no click between
  field.onblur = () => field.value || pin(null);
  form.onreset = () => pin(null);
  form.prepend(shown);
  return form;
}

export function connectComments(context) {
  const { page, player, review, goTo } = context;
  const panel = document.querySelector("#comments");
  let shown;

  function about({ review: id, time_s }) {
    const entry = review.entries.find((one) => one.review?.id === id);
    const link = (text, onclick) => element("button", { class: "badge accent", onclick }, text);
    if (entry) return link(`Episode ${entry.label}`, () => goTo(entry));
    return time_s !== null && link(clock(time_s), () => player.seek(time_s));
  }

  if (page.user.reviews) panel.append(momentForm(player, review));
  review.addEventListener("change", () => {
    const { comments, entries } = review;
    const wanted = JSON.stringify([comments, entries.map((entry) => entry.review?.id)]);
    if (shown === wanted) return;
    shown = wanted;
    panel.querySelector("ol").replaceChildren(...comments.map((comment) => commentItem(comment, context, about(comment))));
    panel.querySelector(".empty").hidden = comments.length > 0;
    document.querySelector("#comments-tab .badge").textContent = comments.length;
  });
}
