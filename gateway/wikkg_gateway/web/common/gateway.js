// Calls the gateway, and notices when it is lost or wants a key. A key lasts as long as the tab.

import { store } from "./view.js";

const RETRY_MS = 1500;

// `epoch` counts the times that calls which failed became worth making again.
export const connection = store({ isLost: false, wantsKey: false, epoch: 0 });
const note = (changes) => connection.set({ ...connection.get(), ...changes });
const recover = () => note({ isLost: false, wantsKey: false, epoch: connection.get().epoch + 1 });

export const hasKey = () => sessionStorage.getItem("key") !== null;

export function setKey(key) {
  sessionStorage.clear(); // the replies kept there were for the last key's eyes
  if (key) sessionStorage.setItem("key", key);
  recover();
}

export class Failure extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
    // The page says these itself, and tries again by itself.
    this.isPassing = code === "LOST" || code === "UNAUTHENTICATED";
  }
}

async function awaitReturn() {
  note({ isLost: true });
  do await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  while (!await fetch("healthz").then((response) => response.ok, () => false));
  recover();
}

function lost() {
  if (!connection.get().isLost) awaitReturn();
  return new Failure({ code: "LOST", message: "WikKG cannot be reached." });
}

function refusal(error) {
  if (error.code === "UNAUTHENTICATED") note({ wantsKey: true });
  const isForReading = error.code === "PERMISSION_DENIED" && error.message.includes("the role write");
  return new Failure(isForReading ? { ...error, message: "Your key lets you read, and not change." } : error);
}

// A body that is not the gateway's own comes from a proxy in front of it.
function failure(status, body) {
  if (body.startsWith('{"code"')) return refusal(JSON.parse(body));
  return status === 0 || status > 500 ? lost() : new Failure({ message: `The server refused it, with status ${status}.` });
}

const headers = () => hasKey() ? { authorization: `Bearer ${sessionStorage.getItem("key")}` } : {};
const at = (collection) => `v1/collections/${encodeURIComponent(collection)}`;
// With its slashes escaped, no part of an id is taken for "." or "..".
const file = (collection, id) => `${at(collection)}/files/${encodeURIComponent(id)}`;

function query(fields) {
  const written = Object.entries(fields).map(([name, value]) => [name, Array.isArray(value) ? JSON.stringify(value) : value]);
  return new URLSearchParams(written);
}

const overNetwork = (promise) => promise.catch((error) => {
  throw error.name === "AbortError" ? error : lost();
});

async function call(path, { body, method = body ? "POST" : "GET", signal } = {}) {
  const response = await overNetwork(fetch(path, { method, body: JSON.stringify(body), headers: headers(), signal }));
  if (!response.ok) throw failure(response.status, await overNetwork(response.text()));
  return response;
}

const json = async (path, options) => overNetwork((await call(path, options)).json());

export const listCollections = async (signal) => (await json("v1/collections", { signal })).collections;
export const createCollection = (collection) => json("v1/collections", { body: { collection } });
export const dropCollection = (collection) => json(at(collection), { method: "DELETE" });
export const listDocuments = (collection, fields, signal) => json(`${at(collection)}/documents?${query(fields)}`, { signal });
export const deleteDocuments = (collection, ids) => json(`${at(collection)}/documents:delete`, { body: { ids } });
export const search = (collection, body, signal) => json(`${at(collection)}:search`, { body, signal });
export const getGlossary = async (collection, signal) => (await json(`${at(collection)}/glossary`, { signal })).terms;
export const putGlossary = (collection, terms) => json(`${at(collection)}/glossary`, { body: { terms } });

export const getDocument = (collection, id, passage, signal) =>
  json(`${at(collection)}/documents/${encodeURIComponent(id)}?${query({ only_passage: passage })}`, { signal });

// It is given no type, so that a browser never opens a user's HTML or SVG with the page's rights.
export async function getOriginal(collection, id, signal) {
  const response = await call(file(collection, id), { signal });
  return new Blob([await overNetwork(response.blob())], { type: "application/octet-stream" });
}

function partsOf(lines) {
  const parts = lines.map((line) => JSON.parse(line));
  if (parts.at(-1)?.error) throw refusal(parts.at(-1).error);
  return parts;
}

export async function* streamAsk([collection, ...others], request, signal) {
  const response = await call(`${at(collection)}:streamAsk`, { body: { ...request, other_collections: others }, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; !(chunk = await overNetwork(reader.read())).done;) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    yield* partsOf(lines);
  }
}

// By XMLHttpRequest, since fetch cannot tell how much of a body it has sent.
export async function upload(collection, id, content, { replace, signal, onSent, onReading }) {
  const request = new XMLHttpRequest();
  const lines = () => request.responseText.split("\n").slice(0, -1);
  const modified = new Date(content.lastModified).toISOString();
  request.open("PUT", `${file(collection, id)}?${query({ replace, modified, no_wait: true })}`);
  for (const header of Object.entries({ ...headers(), accept: "application/x-ndjson" })) request.setRequestHeader(...header);
  request.upload.onprogress = (event) => onSent(event.loaded / event.total);
  request.onprogress = () => request.status === 200 && onReading(JSON.parse(lines().at(-1) ?? "{}").reading);
  signal.addEventListener("abort", () => request.abort());
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(content);
  });
  signal.throwIfAborted();
  if (request.status !== 200) throw failure(request.status, request.responseText);
  return partsOf(request.responseText.trim().split("\n")).flatMap((part) => part.statuses);
}
