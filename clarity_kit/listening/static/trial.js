// One trial of either test: listen, answer, and see that the answer is saved exactly once.

import { openDraft } from "./memory.js";
import { message, pressed, show, showProblem } from "./page.js";
import { Player, load } from "./player.js";
import { get, put } from "./server.js";

/** Run the trial at a position, and return the position that follows. */
export async function runTrial({ test, kind, visit }, position) {
  const draft = openDraft(test, position.step);
  const ending = await collect({ test, kind, visit }, position, draft);
  if (ending === "answered") return send(kind, draft);
  if (ending === "overtaken") {
    draft.discard();
    await sayAlreadyAnswered();
  }
  if (ending === "rest") await rest(visit, position);
  return get("position");
}

/** Send an answer that was on its way when the page was closed, and return the position. */
export function sendUnsaved({ test, kind }, position) {
  const draft = openDraft(test, position.step);
  return draft.reply ? send(kind, draft) : position;
}

async function collect({ test, kind, visit }, position, draft) {
  const screen = show("trial", kind.heading(position));
  const [shownAt, earlierSeconds] = [performance.now(), draft.seconds];
  const note = (changes) => {
    const seconds = Math.round(10 * earlierSeconds + (performance.now() - shownAt) / 100) / 10;
    draft.update({ ...changes, seconds });
    visit.keepAlive();
    showProblem(screen, "");
  };
  kind.fill(screen.querySelector(".answer"), test, draft.answer, (answer) => note({ answer }));

  let interrupt;
  const interrupted = new Promise((resolve) => (interrupt = resolve));
  const sound = load(`audio/${position.step}`);
  sound.then((loaded) => loaded || interrupt("overtaken"));
  const player = new Player(screen, sound, {
    plays: draft.plays,
    timesHeard: draft.timesHeard,
    maxPlays: position.phase === "trials" ? test.max_plays : null,
    onChange: ({ plays, timesHeard }) => note({ plays, timesHeard }),
    mayPlay() {
      if (!visit.isCurrent) interrupt("lapsed");
      return visit.isCurrent;
    },
  });

  const problem = () => {
    if (!draft.timesHeard) return "Please listen to the end first.";
    screen.querySelector(".unset input")?.scrollIntoView({ block: "nearest" });
    return kind.problemWith(test, draft.answer);
  };
  const answered = pressed(screen, ".next", problem).then(() => "answered");
  const ending = await Promise.race([answered, pressed(screen, ".rest"), interrupted]);
  player.stop();
  if (ending === "answered") {
    note({});
    const { answer, plays, seconds } = draft;
    draft.update({ reply: { answer, plays, seconds, ...visit.details } });
    freeze(screen);
  }
  return ending;
}

function freeze(screen) {
  screen.querySelector(".next").textContent = "Saving…";
  for (const control of screen.querySelectorAll("button, input")) control.disabled = true;
}

async function send(kind, draft) {
  const outcome = await put(`responses/${draft.step}`, draft.reply);
  draft.discard();
  if (!outcome.is_saved) await sayAlreadyAnswered();
  else if (outcome.label !== null) await kind.giveFeedback(draft.reply.answer, outcome.label);
  return outcome.position;
}

function sayAlreadyAnswered() {
  const paragraphs = [
    "That one was already answered in another window or on another device, and the first " +
      "answer has been kept.",
    "Please close any other window that has this study open.",
  ];
  return message({ title: "Already answered", paragraphs, button: "Continue" });
}

function rest(visit, { phase, done, total }) {
  visit.end();
  const paragraphs = [
    ...(phase === "trials" && done ? [`You have done ${done} of ${total}, all saved.`] : []),
    "Turn the volume down before you use your device for anything else.",
    "You can close this page now. Open your link again whenever you are ready to carry on.",
  ];
  return message({ title: "Taking a break", paragraphs, button: "Carry on" });
}
