// Gets each turn's reply in order, and keeps it for Back and reload.

import { conditions } from "../common/filters.js";
import { connection, streamAsk } from "../common/gateway.js";
import { store, useEffect } from "../common/view.js";

const HITS = 5;

// By key: { found, draft, isRunning } on the way, then { reply }, { error } or { isStopped }.
const states = store(new Map());

const keyOf = (collections, turns) => JSON.stringify([collections, turns]);
const put = (key, state) => states.set(states.get().set(key, state));

function stateOf(key) {
  if (!states.get().has(key)) states.get().set(key, JSON.parse(sessionStorage.getItem(key)));
  return states.get().get(key);
}

function keep(key, state) {
  put(key, state);
  try {
    sessionStorage.setItem(key, JSON.stringify(state));
  } catch {
    // The tab's storage is full, so a reload will ask again.
  }
}

function forget(key) {
  sessionStorage.removeItem(key);
  put(key, null);
}

export const forgetReplies = () => states.set(new Map());

// The documents may have changed since the same was last asked.
export const forgetLast = ({ collections, turns }) => forget(keyOf(collections, turns));

function requestFor(turn, earlier) {
  const said = ({ reply }) => [{ role: "user", text: reply.resolved_question }, { role: "assistant", text: reply.answer }];
  return {
    question: turn.question,
    top_k: HITS,
    filters: conditions(turn),
    senses: turn.senses.split(" ").filter(Boolean),
    answerer: turn.answerer || "ANSWERER_AUTO",
    always_answer: Boolean(turn.always),
    history: earlier.filter((state) => state.reply).flatMap(said),
  };
}

async function ask(key, collections, request, signal) {
  let state = { isRunning: true, draft: "" };
  try {
    for await (const { found, draft, answered } of streamAsk(collections, request, signal)) {
      if (signal.aborted) return;
      if (answered) return keep(key, { reply: answered });
      put(key, state = { ...state, found: found ?? state.found, draft: state.draft + (draft ?? "") });
    }
    throw new Error("The reply was cut short.");
  } catch (error) {
    if (!signal.aborted) put(key, { error });
  }
}

export function useReplies(collections, turns) {
  states.use();
  const keys = turns.map((_, index) => keyOf(collections, turns.slice(0, index + 1)));
  const all = keys.map(stateOf);
  const next = all.findIndex((state) => !state || state.isRunning || state.error?.isPassing);
  useEffect(() => {
    if (next < 0) return;
    const stop = new AbortController();
    put(keys[next], { isRunning: true });
    ask(keys[next], collections, requestFor(turns[next], all.slice(0, next)), stop.signal);
    return () => stop.abort();
  }, [keys[next], connection.use().epoch]);
  return {
    states: all.map((state) => state ?? { isRunning: true }),
    isBusy: next >= 0,
    stop: () => keys.slice(next).forEach((key) => keep(key, { isStopped: true })),
    again: (index) => keys.slice(index).forEach(forget),
  };
}
