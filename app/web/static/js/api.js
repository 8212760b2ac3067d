// The public API. Paths are relative, so the page also works behind a proxy that adds a prefix.

const KEY = "cellfix.key";
const UNREACHABLE = "The service does not answer. Check that it is still running.";

export const storedKey = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
export const storeKey = (key, remember) => (remember ? localStorage : sessionStorage).setItem(KEY, key);

export function signOut() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  location.reload();
}

/** A template tag that escapes what it is given: path`sites/${name}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** Resolves to the answer as a Blob; rejects with the problem's detail as the message, and its `status`. */
export function request(method, route, { query = {}, json, file, onProgress, key } = {}) {
  const search = String(
    new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== "")),
  );
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest(); // fetch cannot report the progress of an upload
    xhr.open(method, search ? `${route}?${search}` : route);
    xhr.responseType = "blob";
    xhr.setRequestHeader("Authorization", `Bearer ${key ?? storedKey()}`);
    xhr.setRequestHeader("Accept", "application/json, */*;q=0.1");
    if (json) xhr.setRequestHeader("Content-Type", "application/json");
    if (onProgress) xhr.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    xhr.onerror = () => reject(new Error(UNREACHABLE));
    xhr.onload = async () => {
      if (xhr.status < 400) return resolve(xhr.response);
      if (xhr.status === 401 && !key) return signOut();
      const problem = await parse(xhr.response).catch(() => null);
      const message = problem?.detail ?? `The service answered ${xhr.status} ${xhr.statusText}.`;
      reject(Object.assign(new Error(message), { status: xhr.status }));
    };
    xhr.send(file ? formOf(file) : JSON.stringify(json));
  });
}

function formOf(file) {
  const form = new FormData();
  form.append("file", file);
  return form;
}

const parse = async (blob) => JSON.parse(await blob.text());

export const get = (route, query) => request("GET", route, { query }).then(parse);
export const post = (route, options) => request("POST", route, options).then(parse);
export const remove = (route) => request("DELETE", route);

/** Every item of a paged list. */
export async function all(route, query) {
  const items = [];
  let cursor;
  do {
    const page = await get(route, { ...query, cursor });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}
