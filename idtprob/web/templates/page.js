"use strict";

// The page works without this, except that it then takes no times.

// The clock starts when the question can be seen, and looking elsewhere spoils it for good.
let shownAt = document.hidden ? null : performance.now();
let spoiled = false;
document.addEventListener("visibilitychange", () => {
  if (shownAt === null) shownAt = performance.now();
  else spoiled = true;
});
addEventListener("blur", () => (spoiled = true));

// The back button can bring a page back as it was left.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// The second half of a double click can land on the next page, as can a key that is held down.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, a, label")) event.preventDefault();
}, true);
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
});

function show(place, content) {
  place.replaceChildren(...content.childNodes);
  place.querySelector("[tabindex]").focus();
}

// Posting from here keeps the page and its answer if the program has stopped or cannot save.
let sending = false;
addEventListener("submit", async (event) => {
  event.preventDefault();
  if (sending) return;
  sending = true;
  const form = event.target, main = document.querySelector("main");
  const trouble = document.querySelector("#trouble");
  const body = new URLSearchParams(new FormData(form));
  if (form.id === "question" && !spoiled && shownAt !== null) {
    body.set("seconds", ((performance.now() - shownAt) / 1000).toFixed(3));
  }
  spoiled = true;
  main.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(form.action, {method: "POST", body, redirect: "manual"});
    if (response.type === "opaqueredirect") return location.assign(document.body.dataset.next);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.ok) document.title = page.title;
    show(response.ok ? main : trouble, page.querySelector(response.ok ? "main" : "#refusal"));
  } catch {
    show(trouble, document.querySelector("#unreachable").content.cloneNode(true));
  }
  main.removeAttribute("aria-busy");
  sending = false;
});

// Only the scale that belongs to the choice shows, and it then needs an answer.
function matchStrength() {
  const choice = document.querySelector("[name=choice]:checked")?.value;
  for (const scale of document.querySelectorAll("[data-follows]")) {
    scale.hidden = scale.disabled = scale.dataset.follows !== choice;
    scale.elements[0].required = true;
  }
}
addEventListener("change", matchStrength);
matchStrength();

// A screen reader then starts at what is new, and Tab goes straight to the answers.
document.querySelector("main [tabindex]").focus({preventScroll: true});
