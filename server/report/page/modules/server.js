// Asks the server that the page came from.

import {chosen, replace} from 'address.js';

const LONGEST_WAIT_MS = 60000;

// The tab keeps the token, so that it is in no link.
export const token = () => sessionStorage.getItem('token');
export const setToken = text => sessionStorage.setItem('token', text);

export function takeTokenFromAddress() {
  if (!chosen().token) return;
  setToken(chosen().token);
  replace({token: null});
}

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function request(path, options) {
  // The server compares the bytes of UTF-8, and a header takes one character for each byte.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token() || ''));
  const response = await fetch(`api/v1/${path}`, {
    headers: bytes ? {Authorization: `Bearer ${bytes}`} : {},
    ...options,
  });
  if (!response.ok) throw new Refusal(response.status, (await response.json()).error);
  return response;
}

export const ask = async path => (await request(path, {signal: AbortSignal.timeout(LONGEST_WAIT_MS)})).json();

// A plain link cannot carry the token, and would save an error as if it were the file.
export async function download(path, name) {
  const href = URL.createObjectURL(await (await request(path)).blob());
  Object.assign(document.createElement('a'), {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), LONGEST_WAIT_MS);
}
