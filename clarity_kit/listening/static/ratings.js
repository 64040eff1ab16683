// The music test: a slider for each scale, which has no value until the participant gives it one.

import { copyOf, element, message, pressed, show } from "./page.js";

const THUMB_REM = 2; // as in style.css

export const ratings = {
  heading: ({ phase, done, total }) =>
    `${phase === "practice" ? "Practice" : "Excerpt"} ${done + 1} of ${total}`,

  async introduce(test, { phase, step, total }) {
    if (step === 0) await explainScales(test.scales);
    const paragraphs = [
      phase === "practice"
        ? "First, some practice. These ratings do not count."
        : `There are ${total} excerpts. You do not need to do them all at once.`,
      "Press Play and listen to the whole excerpt, as often as you like. Then click or tap on " +
        "each slider to place your rating. With a keyboard, use Tab and the arrow keys.",
    ];
    const title = phase === "practice" ? "Practice" : "The main part";
    await message({ title, paragraphs, button: "Begin" });
  },

  fill(container, test, answer, onAnswer) {
    const given = { ...answer };
    for (const scale of test.scales) {
      const onRating = (rating) => onAnswer(Object.assign(given, { [scale.column]: rating }));
      container.append(slider(scale, given[scale.column], onRating));
    }
  },

  problemWith(test, answer) {
    const unrated = test.scales.filter(({ column }) => answer?.[column] === undefined);
    return unrated.length ? `Please rate: ${unrated.map(({ label }) => label).join(", ")}.` : "";
  },
};

function explainScales(scales) {
  const screen = show("scales");
  for (const scale of scales) {
    const meaning = element("dd", scale.definition);
    meaning.append(element("small", ends(scale)));
    screen.querySelector("dl").append(element("dt", scale.label), meaning);
  }
  return pressed(screen, ".next");
}

function ends({ low, high }) {
  return `From “${low}” (0) to “${high}” (100).`;
}

function slider(scale, rating, onRating) {
  const row = labelledRow(scale);
  const input = row.querySelector("input");
  const draw = (value) => {
    const isUnset = value === undefined;
    input.value = value ?? 50;
    input.setAttribute("aria-valuetext", isUnset ? "Not rated" : value);
    row.querySelector(".value").textContent = isUnset ? "Not rated" : value;
    row.classList.toggle("unset", isUnset);
  };
  const set = (value) => {
    rating = value;
    draw(value);
    onRating(value);
  };
  draw(rating);
  input.addEventListener("input", () => set(input.valueAsNumber));
  // The middle is where an unset slider rests, so choosing it is no change and gives no `input`.
  input.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") set(input.valueAsNumber);
  });
  followPointer(input, () => rating, set);
  return row;
}

function labelledRow(scale) {
  const row = copyOf("scale").firstElementChild;
  const [input, definition] = [row.querySelector("input"), row.querySelector(".definition")];
  input.id = `scale-${scale.column}`;
  Object.assign(row.querySelector("label"), { textContent: scale.label, htmlFor: input.id });
  Object.assign(definition, { textContent: scale.definition, id: `about-${scale.column}` });
  definition.append(Object.assign(element("span", ` ${ends(scale)}`), { className: "spoken" }));
  input.setAttribute("aria-describedby", definition.id);
  const anchors = row.querySelectorAll(".anchors span");
  [scale.low, scale.middle, scale.high].forEach((text, at) => (anchors[at].textContent = text));
  return row;
}

function followPointer(input, current, set) {
  let press = null;
  input.addEventListener("pointerdown", () => (press = { rating: current(), value: input.value }));
  // A finger that lands on a slider moves it, even if it turns out to be scrolling the page.
  input.addEventListener("pointercancel", () => press && set(press.rating));
  // A tap sets the value under it, which Safari's sliders do not do, nor any at their own value.
  input.addEventListener("pointerup", ({ button, clientX }) => {
    if (button === 0 && press?.value === input.value) {
      const { left, width } = input.getBoundingClientRect();
      const thumb = THUMB_REM * parseFloat(getComputedStyle(document.documentElement).fontSize);
      input.value = (100 * (clientX - left - thumb / 2)) / (width - thumb);
      set(input.valueAsNumber);
    }
    press = null;
  });
}
