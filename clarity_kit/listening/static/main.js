// The order of the screens. The server says where a participant is; the page never guesses.

import { Visit } from "./memory.js";
import { ignoreDoubleClicks, message } from "./page.js";
import { setUpAudio, silence } from "./player.js";
import { ratings } from "./ratings.js";
import { recognition } from "./recognition.js";
import { get, put } from "./server.js";
import { askConsent, setUp } from "./setup.js";
import { runTrial, sendUnsaved } from "./trial.js";

async function run() {
  const test = await get("test");
  const study = { test, kind: { ratings, recognition }[test.kind], visit: new Visit(test) };
  fillFrame(test);
  setUpAudio(test.playback_gain_db);
  let position = await sendUnsaved(study, await get("position"));
  if (position.phase === "consent") {
    await askConsent(test);
    position = await put("consent");
  }
  let introducedPhase = null;
  while (position.phase !== "finished") {
    if (!study.visit.isCurrent) {
      study.visit.begin(await setUp(position));
      position = await get("position");
    } else if (isStartOfPhase(position) && introducedPhase !== position.phase) {
      await study.kind.introduce(test, position);
      introducedPhase = position.phase;
    } else {
      position = await runTrial(study, position);
    }
  }
  const paragraphs = [
    "You have finished, and all your answers are saved. You can close this page.",
    "Turn the volume down before you use your device for anything else.",
  ];
  message({ title: "Thank you", paragraphs });
}

function isStartOfPhase({ phase, step, done }) {
  return phase === "practice" ? step === 0 : done === 0;
}

function fillFrame(test) {
  document.getElementById("study").textContent = test.title;
  document.getElementById("participant").textContent = `Participant ${test.participant}`;
  document.getElementById("contact").textContent = test.contact;
  document.getElementById("synthetic").hidden = !test.synthetic;
}

async function reportFailure(error) {
  silence();
  const paragraphs = [
    "Your saved answers are safe. If this happens again, please use an up-to-date browser.",
    `If you ask for help, please quote this: ${error}`,
  ];
  await message({ title: "Something went wrong", paragraphs, button: "Try again" });
  location.reload();
}

ignoreDoubleClicks();
window.addEventListener("unhandledrejection", ({ reason }) => reportFailure(reason));
run();
