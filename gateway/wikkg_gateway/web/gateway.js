// Calls the gateway. A key lasts as long as the tab does.

export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export const useKey = (key) => sessionStorage.setItem("key", key);

function headers() {
  const key = sessionStorage.getItem("key");
  return key ? { authorization: `Bearer ${key}` } : {};
}

const unreachable = () => new Refusal({ message: "WikKG cannot be reached. Check that it runs." });
const at = (collection) => `v1/collections/${encodeURIComponent(collection)}`;

async function call(path, body, signal) {
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(path, { ...options, headers: headers(), signal }).catch((error) => {
    throw signal?.aborted ? error : unreachable();
  });
  if (!response.ok) throw new Refusal(await response.json());
  return response;
}

export const listCollections = async () => (await (await call("v1/collections")).json()).collections;

export const createCollection = (collection) => call("v1/collections", { collection });

// A collection that is not there yet has no upload, and uploading creates it.
export async function isUploaded(collection, id) {
  const query = new URLSearchParams({ origin: `upload:${id}`, page_size: 1 });
  const listed = await call(`${at(collection)}/documents?${query}`).catch((error) => {
    if (error.code !== "NOT_FOUND") throw error;
  });
  return Boolean(listed && (await listed.json()).documents.length);
}

export async function* streamAsk(collection, request, signal) {
  const response = await call(`${at(collection)}:streamAsk`, request, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const part of lines.map((line) => JSON.parse(line))) {
      if (part.error) throw new Refusal(part.error);
      yield part;
    }
  }
}

// fetch cannot tell how much of a body it has sent.
export function upload(collection, file, id, onSent) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", `${at(collection)}/files/${id.split("/").map(encodeURIComponent).join("/")}`);
    for (const header of Object.entries(headers())) request.setRequestHeader(...header);
    request.responseType = "json";
    request.upload.onprogress = (event) => onSent(event.loaded / event.total);
    request.onerror = () => reject(unreachable());
    request.onload = () => request.status === 200
      ? resolve(request.response.statuses)
      : reject(request.response ? new Refusal(request.response) : unreachable());
    request.send(file);
  });
}
