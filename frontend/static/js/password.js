// A new password is typed twice, since it cannot be seen.

const [first, again] = document.querySelectorAll("#password, #password-again");

again.form.addEventListener("input", () => {
  again.setCustomValidity(again.value === first.value ? "" : "The two new passwords differ.");
});
