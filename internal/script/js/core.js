// What both dialects stand on: running a script and its tests, and the globals.

const exact = load('exact');
const show = v => load('inspect').show(v);
const isThenable = v => typeof v?.then === 'function';

// lazily gives an object members that are made when they are first read.
function lazily(object, makers) {
  for (const name of Object.keys(makers)) {
    const set = value => Object.defineProperty(object, name, { value, writable: true, enumerable: true, configurable: true })[name];
    Object.defineProperty(object, name, { get: () => set(makers[name]()), set, enumerable: true, configurable: true });
  }
  return object;
}

// refusing makes each of these members fail by its name, where it would otherwise be undefined.
function refusing(object, prefix, names) {
  for (const name of names) {
    const set = value => Object.defineProperty(object, name, { value, writable: true });
    Object.defineProperty(object, name, { get: () => host.unsupported(prefix + name), set, configurable: true });
  }
  return object;
}

// exit is what client.exit() throws.
const exit = Symbol('exit');

async function run(body, module) {
  try {
    await body();
  } catch (thrown) {
    if (thrown !== exit) throw thrown;
  }
  const exported = module.exports = await module.exports ?? {};
  for (const name of Object.keys(exported)) {
    if (isThenable(exported[name])) exported[name] = await exported[name];
  }
}

// test begins a test, and returns the function that runs it.
function test(name, body) {
  const end = host.beginTest(String(name));
  const fail = thrown => thrown === exit ? end() : end(thrown);
  const finish = result => result === false ? end(new AssertionError('it returned false')) : end();
  return () => {
    try {
      if (typeof body !== 'function') throw new TypeError('a test needs a function');
      const result = body();
      if (isThenable(result)) return result.then(finish, fail);
      finish(result);
    } catch (thrown) {
      fail(thrown);
    }
  };
}

class AssertionError extends Error {
  get name() { return 'AssertionError'; }
}

const log = (...values) => host.log(load('inspect').format(values));
globalThis.console = {
  log, info: log, warn: log, error: log, debug: log, trace: log, dir: v => log(v), table: v => log(v),
  assert: (holds, ...values) => test('console.assert', () => {
    if (!holds) throw new AssertionError(load('inspect').format(values) || 'it does not hold');
  })(),
};
globalThis.setTimeout = (callback, delay, ...values) => host.setTimer(() => callback(...values), delay > 0 ? Number(delay) : 0);
globalThis.clearTimeout = id => host.clearTimer(id ?? 0);
globalThis.queueMicrotask = callback => void Promise.resolve().then(callback);
globalThis.structuredClone = v => load('inspect').clone(v);
globalThis.global = globalThis;
const from = (file, ...names) => lazily(globalThis, Object.fromEntries(names.map(name => [name, () => load(file)[name]])));
from('buffer', 'Buffer', 'TextEncoder', 'TextDecoder', 'atob', 'btoa');
from('url', 'URL', 'URLSearchParams');

return {
  lazily, refusing, run, test, exit, log, AssertionError,
  sleep: milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds)),
  env: new Proxy({}, { get: (_, name) => typeof name === 'string' ? host.getenv(name) : undefined, has: (_, name) => host.getenv(name) !== undefined }),

  contentType(header) {
    const charset = /;\s*charset="?([^";\s]+)/i.exec(header ?? '')?.[1];
    return { mimeType: (header ?? '').split(';')[0].trim(), charset };
  },

  describe(thrown) {
    if (!(thrown instanceof Error)) return { message: `the script threw ${show(thrown)}`, stack: '', cause: undefined };
    let message = thrown.name === 'AssertionError' ? thrown.message : `${thrown.name}: ${thrown.message}`;
    if (message.includes('BigInt')) message += ' (a whole number too long for JavaScript is a BigInt here; parseFloat() rounds it)';
    return { message, stack: String(thrown.stack), cause: thrown.name === 'GoError' ? thrown.value : undefined };
  },

  // plain tells what an object that is not a literal stands for in a variable.
  plain(v) {
    if (exact.isDecimal(v)) return ['number', v.text];
    if (v instanceof Uint8Array) return ['bytes', v];
    if (v instanceof Promise) throw new TypeError('a promise is not a value: await it');
    if (v instanceof Map) return ['value', Object.fromEntries(v)];
    if (v instanceof Set) return ['value', [...v]];
    if (v instanceof String || v instanceof Number || v instanceof Boolean) return ['value', v.valueOf()];
    if (v[Symbol.toStringTag] === 'URLSearchParams') return ['value', String(v)];
    return ['value', typeof v.toJSON === 'function' ? v.toJSON() : v];
  },
};
