// Keyboard shortcuts. Every page also works without them.
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.repeat || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (key === "Enter") target.form?.requestSubmit();
    return;
  }
  if (key === "Escape") return target.blur();
  if (target.matches("textarea, select, input:not([type=radio])")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  control.click();
  control.form.querySelector("textarea")?.focus();
});

document.querySelector("[data-back]")?.addEventListener("click", () => history.back());
