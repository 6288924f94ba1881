// What the reader has chosen lives after the # of the address, so that a copied link opens the same view.

// These hold for every agent. Any other key is about the agent that is shown, and goes with it.
const LASTING_KEYS = ['show', 'find', 'page', 'by', 'order', 'rows', 'spans_by', 'counter'];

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

// The changes that open another agent, or with null none.
export function toAgent(agent) {
  const passing = Object.keys(chosen()).filter(key => !LASTING_KEYS.includes(key));
  return {...Object.fromEntries(passing.map(key => [key, null])), agent};
}

// The page has changed when these two return.
export function go(changes) {
  history.pushState(null, '', linkTo(changes));
  dispatchEvent(new Event('hashchange'));
}

// Leaves no entry in the browser's history.
export function replace(changes) {
  history.replaceState(null, '', linkTo(changes));
  dispatchEvent(new Event('hashchange'));
}

export const NO_ZOOM = {from: null, to: null};
