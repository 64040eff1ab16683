// The Play button. Every sound gets the same gain, so level differences reach the listener.

import { copyOf } from "./page.js";
import { getAudio } from "./server.js";

const EARS = ["left", "right"];
const TICK_MS = 100;

let context;
let gain;

export function setUpAudio(gainDb) {
  // Otherwise an iPad in silent mode plays nothing.
  if (navigator.audioSession) navigator.audioSession.type = "playback";
  context = new AudioContext({ latencyHint: "playback" });
  gain = new GainNode(context, { gain: 10 ** (gainDb / 20) });
  gain.connect(context.destination);
}

/** End all sound until the page is reloaded, for when it can no longer show a Stop button. */
export function silence() {
  context?.close().catch(() => {}); // It may be closed already.
}

/** Return a sound that is ready to play, or null if its trial has been answered elsewhere. */
export async function load(path) {
  const file = await getAudio(path);
  return file && context.decodeAudioData(file);
}

export function inOneEar(sound, ear) {
  const { length, sampleRate } = sound;
  const copy = new AudioBuffer({ length, sampleRate, numberOfChannels: EARS.length });
  copy.copyToChannel(sound.getChannelData(EARS.indexOf(ear)), EARS.indexOf(ear));
  return copy;
}

export class Player {
  #button;
  #bar;
  #status;
  #options;
  #sound = null;
  #source = null;
  #timer;

  /**
   * `sound` is a promise. `options` may hold counts to start from (`plays`, `timesHeard`), a limit
   * (`maxPlays`), a last check before playing (`mayPlay`) and a listener (`onChange`).
   */
  constructor(screen, sound, options = {}) {
    screen.querySelector(".player").append(copyOf("player"));
    this.#button = screen.querySelector(".play");
    this.#bar = screen.querySelector("progress");
    this.#status = screen.querySelector(".status");
    this.#options = options;
    this.plays = options.plays ?? 0;
    this.timesHeard = options.timesHeard ?? 0;
    this.#button.addEventListener("click", () => (this.#source ? this.stop() : this.#play()));
    this.#draw();
    sound.then((loaded) => {
      this.#sound = loaded;
      this.#draw();
    });
  }

  stop() {
    if (!this.#source) return;
    this.#source.onended = null;
    this.#source.stop();
    this.#source = null;
    clearInterval(this.#timer);
    this.#draw();
  }

  get #isUsedUp() {
    return this.timesHeard >= (this.#options.maxPlays ?? Infinity);
  }

  #play() {
    if (!this.#sound || this.#isUsedUp || this.#options.mayPlay?.() === false) return;
    context.resume();
    this.#source = new AudioBufferSourceNode(context, { buffer: this.#sound });
    this.#source.connect(gain);
    this.#source.onended = () => {
      this.timesHeard += 1;
      this.stop();
      this.#options.onChange?.(this);
    };
    this.#source.start();
    // A tablet that is locked now would otherwise go on playing when it is woken.
    document.onvisibilitychange = () => this.stop();
    const started = context.currentTime;
    const advance = () => (this.#bar.value = (context.currentTime - started) / this.#sound.duration);
    this.#timer = setInterval(advance, TICK_MS);
    this.plays += 1;
    this.#draw();
    this.#options.onChange?.(this);
  }

  #draw() {
    const isPlaying = this.#source !== null;
    this.#button.textContent = isPlaying ? "Stop" : "Play";
    this.#button.classList.toggle("playing", isPlaying);
    this.#button.setAttribute("aria-disabled", !this.#sound || this.#isUsedUp);
    this.#bar.value = !isPlaying && this.timesHeard ? 1 : 0;
    // A screen reader must not talk over the sound.
    this.#status.setAttribute("aria-live", isPlaying ? "off" : "polite");
    this.#status.textContent = isPlaying ? "Playing…" : this.#restingStatus();
  }

  #restingStatus() {
    if (this.#isUsedUp) return "Heard. Now give your answer.";
    if (!this.#sound) return "Loading…";
    return this.timesHeard ? "Heard. You can play it again." : "Ready to play.";
  }
}
