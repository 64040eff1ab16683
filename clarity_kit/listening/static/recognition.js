// The sound test: one choice from a square grid of labels.

import { copyOf, message } from "./page.js";

const ROW_STEPS = { ArrowUp: -1, ArrowDown: 1 };

export const recognition = {
  heading: ({ phase, done, total }) =>
    phase === "practice" ? `Learnt ${done} of ${total}` : `Sound ${done + 1} of ${total}`,

  introduce(test, { phase, total }) {
    const how = "Press Play, then choose the sound. With a keyboard, use Tab and the arrow keys.";
    if (phase === "practice") {
      const what =
        `You will hear each of the ${total} sounds by itself, and be told the right answer. ` +
        "Any that you miss will come round again.";
      return message({ title: "Learn the sounds", paragraphs: [what, how], button: "Begin" });
    }
    const what =
      `You have named every sound. Next come ${total} recordings, each with one of those sounds ` +
      "and someone talking. You will not be told the answers. If unsure, make your best guess.";
    const times = test.max_plays === 1 ? "once" : `${test.max_plays} times`;
    const limit = test.max_plays ? [`You can hear each one only ${times}.`] : [];
    return message({ title: "The main part", paragraphs: [what, ...limit, how], button: "Begin" });
  },

  fill(container, test, answer, onAnswer) {
    container.append(copyOf("choices"));
    const grid = container.querySelector(".grid");
    grid.style.setProperty("--columns", Math.ceil(Math.sqrt(test.labels.length)));
    grid.append(...test.labels.map((label, index) => choice(test, index, label === answer)));
    grid.addEventListener("change", ({ target }) => onAnswer(target.value));
    grid.addEventListener("keydown", (event) => moveByRows(grid, event));
  },

  problemWith: (test, answer) => (answer === null ? "Please choose a sound." : ""),

  giveFeedback(answer, label) {
    const isRight = answer === label;
    const title = `${isRight ? "Yes" : "No"}, that was “${readable(label)}”`;
    const paragraphs = isRight ? [] : [`You chose “${readable(answer)}”. It will come round again.`];
    return message({ title, paragraphs, button: "Continue" });
  },
};

function readable(label) {
  return label.replaceAll("_", " ").replace(/^./u, (first) => first.toUpperCase());
}

const pictures = [];

function choice(test, index, checked) {
  const label = copyOf("choice");
  Object.assign(label.querySelector("input"), { value: test.labels[index], checked });
  label.querySelector("span").textContent = readable(test.labels[index]);
  if (test.has_pictures) label.querySelector("span").before(picture(index));
  return label;
}

/** The same element serves every trial, so that a picture is fetched once. */
function picture(index) {
  const isBroken = pictures[index]?.complete && !pictures[index].naturalWidth;
  if (!pictures[index] || isBroken) {
    const src = `${location.pathname}/pictures/${index}`;
    pictures[index] = Object.assign(new Image(), { src, alt: "" });
  }
  return pictures[index];
}

/** Radio buttons take Up and Down to mean previous and next; in a grid they should change row. */
function moveByRows(grid, event) {
  if (!(event.key in ROW_STEPS)) return;
  event.preventDefault();
  const inputs = [...grid.querySelectorAll("input")];
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const next = inputs[inputs.indexOf(event.target) + ROW_STEPS[event.key] * columns];
  next?.focus();
  next?.click();
}
