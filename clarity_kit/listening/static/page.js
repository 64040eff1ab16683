// Screens and templates. Text from a study only ever enters the page as text.

export function copyOf(template) {
  return document.getElementById(template).content.cloneNode(true);
}

export function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** Replace the screen, and move the keyboard and screen reader to its heading. */
export function show(template, title) {
  const screen = document.getElementById("screen");
  screen.replaceChildren(copyOf(template));
  screen.className = `${template}-screen`;
  const heading = screen.querySelector("h1");
  if (title) heading.textContent = title;
  document.title = `${heading.textContent} – ${document.getElementById("study").textContent}`;
  heading.tabIndex = -1;
  heading.focus();
  window.scrollTo(0, 0);
  return screen;
}

/**
 * Wait for one of some buttons, and return its value.
 * `problemWith(value)` says what must be done first, if anything must.
 */
export function pressed(screen, selector, problemWith = () => "") {
  return new Promise((resolve) => {
    for (const button of screen.querySelectorAll(selector)) {
      button.addEventListener("click", () => {
        const problem = problemWith(button.value);
        showProblem(screen, problem);
        if (!problem) resolve(button.value);
      });
    }
  });
}

export function showProblem(screen, problem) {
  screen.querySelector(".problem")?.replaceChildren(problem);
}

/** Show some paragraphs. Without a `button` to go on with, this is the last screen. */
export function message({ title, paragraphs, button }) {
  const screen = show("message", title);
  screen.querySelector(".paragraphs").append(...paragraphs.map((text) => element("p", text)));
  Object.assign(screen.querySelector(".next"), { textContent: button, hidden: !button });
  return pressed(screen, ".next");
}

/** The second click of a double click would land on the next screen, perhaps on Play. */
export function ignoreDoubleClicks() {
  const ignore = (event) => {
    if (event.detail < 2 || !event.target.closest("button, .choice")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", ignore, { capture: true });
}
