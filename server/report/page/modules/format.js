// Numbers and names as text, and the few helpers that all modules share.

export function printable(text) {
  const named = {'\n': '\\n', '\r': '\\r', '\t': '\\t'};
  // eslint-disable-next-line no-control-regex
  return String(text).replace(/[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]/g, c => {
    const code = c.charCodeAt(0).toString(16);
    return named[c] || (code.length > 2 ? '\\u' + code : '\\x' + code.padStart(2, '0'));
  });
}

const whole = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const precise = new Intl.NumberFormat('en-US', {maximumSignificantDigits: 6});
const short = new Intl.NumberFormat('en-US', {notation: 'compact', maximumSignificantDigits: 4});
const isExtreme = value => value !== 0 && (Math.abs(value) < 1e-3 || Math.abs(value) >= Number.MAX_SAFE_INTEGER);
const exponential = (value, digits) => Number(value.toPrecision(digits)).toExponential();

export const number = value =>
  isExtreme(value) ? exponential(value, 6) : (Math.abs(value) < 1e5 ? precise : whole).format(value);
export const compact = value => (isExtreme(value) ? exponential(value, 3) : short.format(value).replace('B', 'G'));
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
export const labelTexts = ({labels}) => Object.entries(labels).map(([key, value]) => `${key}=${value}`);

// For parts that are not all text.
export const joined = parts => parts.filter(Boolean).flatMap((part, i) => (i > 0 ? [' \u00b7 ', part] : [part]));
export const listed = parts => joined(parts).join('');
export const clock = time => time.toLocaleTimeString();

export function duration(ns) {
  const [scale, unit] = [
    [1e9, 's'],
    [1e6, 'ms'],
    [1e3, '\u00b5s'],
  ].find(([least]) => Math.abs(ns) >= least) || [1, 'ns'];
  return `${Number((ns / scale).toPrecision(3))} ${unit}`;
}

export const signed = ns => (ns > 0 ? '+' : '') + duration(ns);

export const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
export const highest = (items, valueOf) => items.reduce((most, item) => Math.max(most, valueOf(item)), -Infinity);
export const lowest = (items, valueOf) => -highest(items, item => -valueOf(item));
export const contains = (text, part = '') => printable(text).toLowerCase().includes(part.trim().toLowerCase());

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
