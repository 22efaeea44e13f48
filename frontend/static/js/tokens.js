// Shows a new API token, once.

const form = document.querySelector("#new-token form");
const shown = document.querySelector("#made-token");
const text = document.querySelector("#token-text");

form?.addEventListener("done", ({ detail }) => {
  form.reset();
  text.textContent = detail.token;
  shown.showModal();
});
shown?.addEventListener("close", () => text.replaceChildren());
