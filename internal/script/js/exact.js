// Numbers that a double would round. A whole one is a BigInt, and any other a Decimal. rewrite.go sends operators here.

class Decimal {
  constructor(text) { Object.defineProperty(this, 'text', { value: text }); }
  toString() { return this.text; }
  toJSON() { return JSON.rawJSON(this.text); }
  toFixed(digits) { return parseFloat(this.text).toFixed(digits); }
  [Symbol.toPrimitive](hint) {
    if (hint === 'string') return this.text;
    throw new RangeError(`${this.text} has more digits than JavaScript can compute with: round it with parseFloat()`);
  }
}

// Equal decimals are one object, so that ===, includes and Set work.
const decimals = new Map();
function decimal(text) {
  const near = parseFloat(text), known = decimals.get(near) ?? [];
  let found = known.find(other => host.compare(other.text, text) === 0);
  if (!found) decimals.set(near, [...known, found = new Decimal(text)]);
  return found;
}

const isDecimal = v => v instanceof Decimal;
const isLong = v => typeof v === 'bigint' ? v > Number.MAX_SAFE_INTEGER || v < Number.MIN_SAFE_INTEGER : isDecimal(v);
const isNumeric = v => (typeof v !== 'object' || isDecimal(v)) && /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/.test(String(v));

// order is below, at or above 0, or NaN if the two have no order.
function order(a, b) {
  if (isNumeric(a) && isNumeric(b)) return host.compare(String(a), String(b));
  return (isDecimal(a) ? parseFloat(a) : a) - (isDecimal(b) ? parseFloat(b) : b);
}

const mixesWholes = (a, b) => (isLong(a) || isLong(b)) && [a, b].every(v => typeof v === 'bigint' || Number.isSafeInteger(v));
const narrowed = whole => isLong(whole) ? whole : Number(whole);
const isPlain = (a, b) => typeof a !== 'object' && typeof b !== 'object' && typeof a !== 'bigint' && typeof b !== 'bigint';
const hasDecimal = (a, b) => typeof a === 'object' && a instanceof Decimal || typeof b === 'object' && b instanceof Decimal;
const equal = (a, b) => hasDecimal(a, b) ? a != null && b != null && order(a, b) === 0 : a == b;

const parseRounding = JSON.parse;
JSON.parse = function parse(text, reviver) {
  if (!/\d[\d.]{15}|\d[eE][-+]?\d{3}/.test(text)) return parseRounding(text, reviver);
  parseRounding(text); // for its errors
  const revive = (holder, key) => {
    const v = holder[key];
    for (const inner of v && typeof v === 'object' ? Object.keys(v) : []) {
      if ((v[inner] = revive(v, inner)) === undefined) delete v[inner];
    }
    return reviver.call(holder, key, v);
  };
  const parsed = host.parse(String(text));
  return typeof reviver === 'function' ? revive({ '': parsed }, '') : parsed;
};
Object.defineProperty(BigInt.prototype, 'toJSON', { value() { return JSON.rawJSON(String(this)); }, writable: true, configurable: true });
const { isInteger, isFinite } = Number;
Number.isInteger = v => isInteger(v) || typeof v === 'bigint' && isLong(v);
Number.isFinite = v => isFinite(v) || isLong(v);

// Two plain numbers are tested for in place, since a call or an instanceof costs goja more than all the rest.
return {
  decimal, isDecimal, isLong, parse: host.parse,
  '==': equal,
  '!=': (a, b) => !equal(a, b),
  '<': (a, b) => typeof a === 'number' && typeof b === 'number' || !hasDecimal(a, b) ? a < b : order(a, b) < 0,
  '<=': (a, b) => typeof a === 'number' && typeof b === 'number' || !hasDecimal(a, b) ? a <= b : order(a, b) <= 0,
  '>': (a, b) => typeof a === 'number' && typeof b === 'number' || !hasDecimal(a, b) ? a > b : order(a, b) > 0,
  '>=': (a, b) => typeof a === 'number' && typeof b === 'number' || !hasDecimal(a, b) ? a >= b : order(a, b) >= 0,
  '+'(a, b) {
    if (typeof a === 'number' && typeof b === 'number' || isPlain(a, b)) return a + b;
    if (hasDecimal(a, b) && (typeof a === 'string' || typeof b === 'string')) return `${a}${b}`;
    return mixesWholes(a, b) ? narrowed(BigInt(a) + BigInt(b)) : a + b;
  },
  '-': (a, b) => typeof a === 'number' && typeof b === 'number' || !mixesWholes(a, b) ? a - b : narrowed(BigInt(a) - BigInt(b)),
  negate: v => isDecimal(v) ? decimal(v.text[0] === '-' ? v.text.slice(1) : `-${v.text}`) : -v,
  typeOf: v => isLong(v) ? 'number' : typeof v,
  // convert is a call of Number or parseInt.
  convert(conversion, v, ...rest) {
    const mayBeLong = isLong(v) || typeof v === 'string' && v.length > 15 && isNumeric(v);
    if (mayBeLong && conversion === Number) return host.parse(String(v));
    if (mayBeLong && conversion === parseInt && (rest[0] ?? 10) === 10) return host.parse(/^-?\d+/.exec(v)[0]);
    return conversion(v, ...rest);
  },
};
