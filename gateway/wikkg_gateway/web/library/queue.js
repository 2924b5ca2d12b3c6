// Sends files one after another. It waits while the server is lost or wants a key.

import { connection, listDocuments, upload } from "../common/gateway.js";
import { revise } from "../common/loading.js";
import { store } from "../common/view.js";

const [REVISE_MS, PAUSE_MS] = [1500, 300];

// Each has a `state`: waiting, sending, reading, clashing, failed, cancelled or done.
export const jobs = store([]);
let [running, revised] = [null, 0];

export const isPending = (job) => ["waiting", "sending", "reading"].includes(job.state);

function update(job, changes) {
  Object.assign(job, changes);
  jobs.set(jobs.get());
}

export function enqueue(collection, id, file) {
  jobs.get().push({ collection, id, file, state: "waiting" });
  resume([]);
}

// `choice` settles a clash with a file of the same name: "replace" or "keep".
export function resume(some, choice) {
  for (const job of some) Object.assign(job, { state: "waiting", choice: choice ?? job.choice });
  jobs.set(jobs.get());
  if (!running) work();
}

export function cancel() {
  for (const job of jobs.get().filter(isPending)) update(job, { state: "cancelled" });
  running?.abort();
}

addEventListener("beforeunload", (event) => running && event.preventDefault());

async function work() {
  for (let job; (job = jobs.get().find((each) => each.state === "waiting"));) {
    const { signal } = running = new AbortController();
    update(job, { state: "sending", sent: 0, reading: null });
    try {
      const result = await send(job, signal);
      if (!signal.aborted) update(job, result);
    } catch (error) {
      if (!signal.aborted) update(job, error.isPassing ? { state: "waiting" } : { state: "failed", problems: [error.message], outcomes: [] });
    }
    if (Date.now() - revised > REVISE_MS) {
      revised = Date.now();
      revise();
    }
    while (connection.get().isLost || connection.get().wantsKey) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
  running = null;
  revise();
}

async function send(job, signal) {
  const { collection, file, choice } = job;
  // A file that has gone since it was chosen would else look like a lost server.
  if (!await file?.slice(0, 1).arrayBuffer().catch(() => null)) {
    throw new Error("It cannot be opened. If it has been moved or changed since you chose it, add it again.");
  }
  if (choice === "keep") update(job, { id: await freeId(collection, job.id), choice: null });
  // A browser does not tell which folder a file is from, so one of the same name may be another.
  const earlier = choice !== "replace" && await uploaded(collection, job.id);
  const isAgain = earlier && (job.wasSent || await isSame(file, earlier.original));
  if (earlier && !isAgain) return { state: "clashing" };
  signal.throwIfAborted();
  job.wasSent = true;
  const statuses = await upload(collection, job.id, file, {
    replace: choice === "replace",
    signal,
    onSent: (sent) => signal.aborted || update(job, { sent, state: sent < 1 ? "sending" : "reading" }),
    onReading: (reading) => update(job, { reading }),
  });
  const hasFailed = statuses.some((status) => status.error);
  if (hasFailed && !choice && !earlier && await isTaken(collection, job.id)) return { state: "clashing" };
  const problems = statuses.map((status) => status.error || status.notice).filter(Boolean);
  return { state: hasFailed ? "failed" : "done", outcomes: statuses.map((status) => status.outcome), problems };
}

const listed = (collection, fields) => listDocuments(collection, fields).then(({ documents }) => documents, (error) => {
  if (error.code !== "NOT_FOUND") throw error;
  return [];
});

const uploaded = async (collection, id) => (await listed(collection, { origin: `upload:${id}`, page_size: 1 }))[0];

const isTaken = async (collection, id) => (await listed(collection, { id_contains: id })).some((document) => document.id === id);

async function freeId(collection, id) {
  for (let number = 2; ; number++) {
    const numbered = id.replace(/(\.[^./]+(\.gz|\.bz2)?)?$/i, ` (${number})$&`);
    if (!await uploaded(collection, numbered)) return numbered;
  }
}

// A page that is served without TLS, from another machine, has no crypto.subtle.
async function isSame(file, original) {
  if (original?.size !== file.size || !crypto.subtle) return false;
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
  return [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("") === original.sha256;
}
