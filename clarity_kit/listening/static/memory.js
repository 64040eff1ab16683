// What the browser remembers: unsaved answers, and whether this sitting has been set up.

const SITTING_ENDS_AFTER_MS = 15 * 60 * 1000;

/** One stored value. Where storage is blocked or full, it lasts as long as the page does. */
function slot(storage, key) {
  let value = null;
  try {
    value = JSON.parse(window[storage].getItem(key));
  } catch {}
  return {
    read: () => value,
    write(next) {
      value = next;
      try {
        if (next) window[storage].setItem(key, JSON.stringify(next));
        else window[storage].removeItem(key);
      } catch {}
    },
  };
}

/** The answers to one step, until the server has them. */
export function openDraft(test, step) {
  const stored = slot("localStorage", `draft-${test.storage_key}-${step}`);
  const fresh = { step, answer: null, plays: 0, timesHeard: 0, seconds: 0, reply: null };
  const draft = stored.read() ?? fresh;
  draft.update = (changes) => stored.write(Object.assign(draft, changes));
  draft.discard = () => stored.write(null);
  return draft;
}

/** A sitting in one tab. After a pause, the volume may be up and hearing aids in: set up again. */
export class Visit {
  #stored;

  constructor(test) {
    this.#stored = slot("sessionStorage", `visit-${test.storage_key}`);
  }

  get isCurrent() {
    return Date.now() - (this.#stored.read()?.lastActive ?? 0) < SITTING_ENDS_AFTER_MS;
  }

  /** What the server keeps with each response. */
  get details() {
    const { visit, headphones } = this.#stored.read();
    return { visit, headphones };
  }

  begin(headphones) {
    this.#stored.write({ visit: Date.now().toString(36), headphones, lastActive: Date.now() });
  }

  keepAlive() {
    if (this.isCurrent) this.#stored.write({ ...this.#stored.read(), lastActive: Date.now() });
  }

  end() {
    this.#stored.write(null);
  }
}
