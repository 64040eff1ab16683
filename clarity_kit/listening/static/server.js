// Requests under the participant's link. Each is safe to repeat, and is until it gets through.

const RETRY_MS = 2000;
const PATIENCE_MS = { json: 10_000, arrayBuffer: 120_000 };
const OFFLINE =
  "The study cannot be reached just now. Your answers are kept on this device, and this page " +
  "will carry on by itself when the connection is back.";

const failing = new Set();

export const get = (path) => request(path, "json");

export const put = (path, body = {}) =>
  request(path, "json", {
    method: "PUT",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

/** Return a sound's file, or null if its trial has been answered elsewhere. */
export const getAudio = (path) => request(path, "arrayBuffer");

async function request(path, bodyType, options = {}) {
  const id = Symbol(path);
  for (;;) {
    try {
      const body = await attempt(path, bodyType, options);
      failing.delete(id);
      return body;
    } catch {
      failing.add(id);
    } finally {
      showConnection();
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

async function attempt(path, bodyType, options) {
  const signal = AbortSignal.timeout(PATIENCE_MS[bodyType]);
  const response = await fetch(`${location.pathname}/${path}`, { ...options, signal });
  const isConflict = response.status === 409;
  if (!response.ok && !isConflict) throw new Error(response.statusText);
  return isConflict && bodyType !== "json" ? null : response[bodyType]();
}

function showConnection() {
  const banner = document.getElementById("connection");
  const text = failing.size ? OFFLINE : "";
  if (banner.textContent !== text) banner.textContent = text;
}
