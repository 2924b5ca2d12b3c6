// Hooks for what a component fetches, and for what it asks the gateway to do.

import { connection } from "./gateway.js";
import { store, useEffect, useState } from "./view.js";

// It goes up whenever this page has changed a collection.
export const revision = store(0);
export const revise = () => revision.set(revision.get() + 1);

// Loads again when `inputs` change or the connection recovers. Until then the last value stays.
export function useLoaded(load, inputs) {
  const [result, setResult] = useState({});
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    const settle = (outcome) => stop.signal.aborted || setResult(outcome);
    load(stop.signal).then(
      (value) => settle({ value }),
      (error) => settle((last) => ({ error, value: error.code === "LOST" ? last.value : undefined })),
    );
    return () => stop.abort();
  }, [JSON.stringify(inputs), connection.use().epoch, attempt]);
  return { ...result, retry: () => setAttempt(attempt + 1) };
}

export function useAction(act) {
  const [state, setState] = useState({});
  async function run(...values) {
    setState({ isBusy: true });
    setState(await act(...values).then(() => ({}), (error) => ({ error })));
  }
  return { ...state, run };
}
