// The pages work without this script. It adds the keys, and keeps a double click from deciding twice.
"use strict";

function step(forwards) {
  const stops = [...document.querySelectorAll("[data-stop]")].filter((stop) => stop.checkVisibility());
  const here = stops.indexOf(document.activeElement.closest("[data-stop]"));
  const inView = stops.find((stop) => stop.getBoundingClientRect().bottom > 0);
  (here < 0 ? inView : stops[here + (forwards ? 1 : -1)])?.focus();
}

function press(key) {
  if (key === "j" || key === "k") {
    step(key === "j");
    return true;
  }
  const target = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  target?.[target.matches("input, textarea") ? "focus" : "click"]();
  return Boolean(target);
}

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea")) {
    if (event.key === "Escape") event.target.blur();
  } else if (event.key === "Enter" && event.target.matches("article, section")) {
    event.target.querySelector("a")?.click();
  } else if (!(event.ctrlKey || event.metaKey || event.altKey) && press(event.key)) {
    event.preventDefault();
  }
});

let sent = false;
window.addEventListener("pageshow", () => (sent = false));
document.querySelector("form[method=post]")?.addEventListener("submit", (event) => {
  if (sent) event.preventDefault();
  sent = true;
});
