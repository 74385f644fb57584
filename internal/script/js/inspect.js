// Showing, comparing and copying values. Nothing is shortened here, since secrets are masked later, and only whole.

const exact = load('exact');
const isObject = v => typeof v === 'object' && v !== null && !exact.isDecimal(v);

function show(v, outer = []) {
  if (typeof v === 'string') return JSON.stringify(v);
  if (typeof v === 'function') return `[Function ${v.name}]`;
  if (!isObject(v) || v instanceof RegExp || v instanceof Error) return String(v);
  if (outer.includes(v)) return '[Circular]';
  const inner = item => show(item, [...outer, v]);
  if (v instanceof Uint8Array) return `0x${host.decode(v, 'hex')}`;
  if (v instanceof Promise) return '[Promise]';
  if (typeof v.toJSON === 'function') return inner(v.toJSON());
  if (typeof v[Symbol.iterator] === 'function') return `[${Array.from(v, inner).join(', ')}]`;
  return `{${Object.keys(v).map(key => `${JSON.stringify(key)}: ${inner(v[key])}`).join(', ')}}`;
}

// format joins the arguments of console.log.
function format([...values]) {
  const text = v => typeof v === 'string' ? v : show(v);
  if (typeof values[0] !== 'string' || values.length === 1) return values.map(text).join(' ');
  const first = values.shift().replace(/%[sdifjoO%]/g, mark => mark === '%%' ? '%' : values.length ? text(values.shift()) : mark);
  return [first, ...values.map(text)].join(' ');
}

// kind is a value's type as chai names it.
function kind(v) {
  return exact.isLong(v) ? 'number' : Object.prototype.toString.call(v).slice('[object '.length, -1).toLowerCase();
}

function deepEqual(a, b, same = Object.is, outer = []) {
  if (!isObject(a) || !isObject(b)) return !isObject(a) && !isObject(b) && same(a, b);
  if (a === b || outer.some(([x, y]) => x === a && y === b)) return true;
  if (kind(a) !== kind(b)) return false;
  const inner = (x, y) => deepEqual(x, y, same, [...outer, [a, b]]);
  switch (kind(a)) {
    case 'date': case 'number': case 'string': case 'boolean': return Object.is(a.valueOf(), b.valueOf());
    case 'regexp': case 'url': case 'urlsearchparams': return String(a) === String(b);
    case 'error': if (String(a) !== String(b)) return false; break;
    case 'map': case 'set': return a.size === b.size && pairsUp([...a], [...b], inner);
    case 'arraybuffer': return inner(new Uint8Array(a), new Uint8Array(b));
    case 'promise': case 'weakmap': case 'weakset': return false;
    case 'array': if (a.length !== b.length) return false;
  }
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every(key => Object.hasOwn(b, key) && inner(a[key], b[key]));
}

// pairsUp reports whether each of some has an equal of its own among all.
function pairsUp(some, [...all], equal) {
  return some.every(item => {
    const at = all.findIndex(other => equal(item, other));
    return at >= 0 && all.splice(at, 1);
  });
}

function clone(v) {
  if (!isObject(v)) return v;
  if (v instanceof Date || v instanceof RegExp || v instanceof Uint8Array) return new v.constructor(v);
  if (v instanceof Map || v instanceof Set) return new v.constructor([...v].map(clone));
  return Array.isArray(v) ? v.map(clone) : Object.fromEntries(Object.entries(v).map(clone));
}

return { show: v => show(v), format, kind, isObject, deepEqual, pairsUp, clone };
