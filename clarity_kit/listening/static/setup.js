// Consent, and what comes before every sitting: hearing aids out, left and right, and the volume.

import { copyOf, element, pressed, show, showProblem } from "./page.js";
import { Player, inOneEar, load } from "./player.js";

const CHECK_EARS = ["left", "left", "right", "right"];
const PREPARATIONS = [
  "I am somewhere quiet, and other apps and alerts on this device are silenced.",
  "If I use hearing aids, I have taken them out.",
  "I have turned my device's volume down low.",
  "I am wearing headphones, with L on my left ear and R on my right.",
];
const ADVICE = {
  swapped:
    "Your headphones seem to be the wrong way round. Put the side marked L on your left ear, " +
    "and the side marked R on your right.",
  both:
    "Each sound should be in one ear only. Check that it comes from your headphones and not " +
    "from loudspeakers, and that “mono audio” and “spatial audio” are off on your device.",
  nothing:
    "Some of the sounds did not reach you. Check that your headphones are connected and " +
    "pushed all the way in, and turn the volume up a little.",
};

export async function askConsent(test) {
  const screen = show("consent");
  const paragraphs = test.instructions.map((text) => element("p", text));
  screen.querySelector(".instructions").append(...paragraphs);
  await allTicked(screen, test.consent);
}

/** Return the ears in which the headphone check was heard. */
export async function setUp(position) {
  const screen = show("prepare");
  if (position.phase === "trials" && position.done) {
    const textContent = `Welcome back. You have done ${position.done} of ${position.total}.`;
    Object.assign(screen.querySelector(".welcome-back"), { textContent, hidden: false });
  }
  await allTicked(screen, PREPARATIONS);
  // Left and right come first: the wrong way round, one ear would get the other's amplification.
  const headphones = await checkHeadphones();
  await setVolume();
  return headphones;
}

function allTicked(screen, statements) {
  for (const statement of statements) {
    const tick = copyOf("tick");
    tick.querySelector("span").textContent = statement;
    screen.querySelector(".ticks").append(tick);
  }
  const problem = () => (screen.querySelector("input:not(:checked)") ? "Please tick every box." : "");
  screen.querySelector(".ticks").addEventListener("change", () => showProblem(screen, ""));
  return pressed(screen, ".next", problem);
}

async function checkHeadphones() {
  const noise = load("setup/headphones");
  for (;;) {
    const rounds = [];
    for (const ear of shuffled(CHECK_EARS)) {
      rounds.push({ ear, heard: await askWhere(noise, ear, rounds.length + 1) });
    }
    if (rounds.every(({ ear, heard }) => heard === ear)) return "both ears";
    const onlyEar = ["left", "right"].find((good) =>
      rounds.every(({ ear, heard }) => heard === (ear === good ? ear : "nothing")),
    );
    if ((await advise(rounds, onlyEar)) === "one ear") return `${onlyEar} only`;
  }
}

async function askWhere(noise, ear, number) {
  const screen = show("headphones", `Headphone check: ${number} of ${CHECK_EARS.length}`);
  const sound = noise.then((loaded) => inOneEar(loaded, ear));
  const player = new Player(screen, sound, { onChange: () => showProblem(screen, "") });
  const heard = await pressed(screen, ".sides button", (answer) => {
    if (!player.plays) return "Please press Play first.";
    return answer === "nothing" && !player.timesHeard ? "Please listen to the end first." : "";
  });
  player.stop();
  return heard;
}

function advise(rounds, onlyEar) {
  const screen = show("advice");
  const fault = ["both", "nothing"].find((answer) => rounds.some(({ heard }) => heard === answer));
  screen.querySelector(".advice").textContent = ADVICE[fault ?? "swapped"];
  const textContent = `They are fine: I only hear with my ${onlyEar} ear`;
  if (onlyEar) Object.assign(screen.querySelector(".one-ear"), { textContent, hidden: false });
  return pressed(screen, "button");
}

async function setVolume() {
  const screen = show("volume");
  const player = new Player(screen, load("setup/volume"), {
    onChange: () => showProblem(screen, ""),
  });
  await pressed(screen, ".next", () => (player.timesHeard ? "" : "Please listen to the end first."));
  player.stop();
}

function shuffled(items) {
  const keyed = items.map((item) => ({ item, key: Math.random() }));
  return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
}
