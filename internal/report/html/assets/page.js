"use strict";

const form = document.getElementById("filters");
const scenarios = [...document.querySelectorAll(".scenario")];

// While scripts are on, a <noscript> holds its markup as text. That markup was
// escaped like the rest of the page, so it is as safe to parse.
function hydrate(within) {
  for (const lazy of within.querySelectorAll("noscript")) {
    if (!lazy.closest("details:not([open])")) lazy.outerHTML = lazy.textContent;
  }
}

const tag = /<[^>"]*(?:"[^"]*"[^>"]*)*>/g;
const entities = { amp: "&", lt: "<", gt: ">", nbsp: " ", "#34": '"', "#39": "'", "#43": "+" };
const texts = new Map();

// textOf reads markup, and not the DOM, to find what is not yet hydrated too.
function textOf(scenario) {
  if (!texts.has(scenario)) {
    const text = scenario.innerHTML.replace(tag, " ").replace(/&(#?\w+);/g, (all, name) => entities[name] ?? all);
    texts.set(scenario, text.toLowerCase());
  }
  return texts.get(scenario);
}

function filter() {
  const menus = [...form.querySelectorAll("select")].filter((menu) => menu.value);
  const words = form.elements.text.value.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  for (const scenario of scenarios) {
    scenario.hidden = !(
      menus.every((menu) => scenario.dataset[menu.name].split(" ").includes(menu.value)) &&
      words.every((word) => textOf(scenario).includes(word))
    );
    if (!scenario.hidden) shown++;
  }
  document.getElementById("none").hidden = shown > 0;
  document.getElementById("shown").textContent = menus.length + words.length ? `${shown} of ${scenarios.length}` : `${shown} in all`;
}

// reveal goes to what a fragment names, be it closed, filtered out or lazy. An
// id begins with the ids of what holds it: s4, s4-r2, s4-r2-17.
function reveal(fragment) {
  let id = "";
  let target = null;
  for (const part of fragment.slice(1).split("-")) {
    id += (id && "-") + part;
    target = document.getElementById(id);
    if (!target?.matches("details")) continue;
    if (target.hidden) {
      form.reset();
      filter();
    }
    target.open = true;
    hydrate(target);
  }
  if (!target) return;
  for (const old of document.querySelectorAll(".target")) old.classList.remove("target");
  target.classList.add("target"); // :target misses what was hydrated after the jump
  target.scrollIntoView();
  const focus = target.querySelector(":scope > summary") ?? target;
  if (focus === target) target.tabIndex = -1;
  focus.focus({ preventScroll: true });
}

document.addEventListener("toggle", (event) => hydrate(event.target), true);
window.addEventListener("hashchange", () => reveal(location.hash));
document.addEventListener("click", (event) => {
  // A link to the present fragment causes no hashchange.
  if (event.target.closest("a")?.getAttribute("href") === location.hash) reveal(location.hash);
});

if (form) {
  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => setTimeout(filter)); // the fields are cleared after the event
}
hydrate(document); // for what was opened while the page loaded
reveal(location.hash);
