// Checks that the two entries of a new password match.

const [first, again] = document.querySelectorAll("#password, #password-again");

again.form.addEventListener("input", () => {
  again.setCustomValidity(again.value === first.value ? "" : "The two new passwords differ.");
});
