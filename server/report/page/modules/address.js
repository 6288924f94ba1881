// What the reader has chosen lives after the # of the address, so that a copied link opens the same view.

// URLSearchParams would turn the + of a token into a space.
function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function chosen() {
  const pairs = location.hash
    .slice(1)
    .split('&')
    .map(part => part.match(/^(\w+)=(.+)$/))
    .filter(Boolean);
  return Object.fromEntries(pairs.map(([, key, value]) => [key, decode(value)]));
}

// A change to null or '' takes the key out.
export function linkTo(changes) {
  const pairs = Object.entries({...chosen(), ...changes}).filter(([, value]) => value !== null && value !== '');
  return '#' + pairs.map(([key, value]) => `${key}=${encodeURIComponent(value)}`).join('&');
}

export function go(changes) {
  location.hash = linkTo(changes);
}

// Leaves no entry in the browser's history.
export function replace(changes) {
  history.replaceState(null, '', linkTo(changes));
  dispatchEvent(new Event('hashchange'));
}

export const NO_ZOOM = {from: null, to: null};
