// Node's assert.

const { AssertionError } = load('core');
const { show, deepEqual, isObject } = load('inspect');
const exact = load('exact');

function check(holds, message, otherwise) {
  if (holds) return;
  throw message instanceof Error ? message : new AssertionError(message ?? otherwise());
}

const loosely = (a, b) => exact['=='](a, b) || Object.is(a, b);

const comparison = (verb, holds) => function (actual, expected, message) {
  if (arguments.length < 2) throw new TypeError('the assertion needs two values');
  check(holds(actual, expected), message, () => `expected ${show(actual)} ${verb} ${show(expected)}`);
};

function fits(thrown, expected) {
  if (expected instanceof RegExp) return expected.test(String(thrown));
  if (isObject(expected)) {
    const keys = [...Object.keys(expected), ...expected instanceof Error ? ['name', 'message'] : []];
    return keys.every(key => expected[key] instanceof RegExp ? expected[key].test(thrown[key]) : deepEqual(thrown[key], expected[key]));
  }
  if (typeof expected !== 'function') return true;
  return expected === Error || expected.prototype instanceof Error ? thrown instanceof expected : expected(thrown) === true;
}

function callable(body) {
  if (typeof body !== 'function') throw new TypeError(`${show(body)} is not a function`);
  return body;
}

const judgeThrown = (thrown, expected, message) => check(fits(thrown, expected), message, () => `${show(thrown)} is not the error that was expected`);
const missing = (expected, message) => check(false, typeof expected === 'string' ? expected : message, () => 'expected an error, and there was none');

const ok = (v, message) => check(v, message, () => `expected ${show(v)} to be truthy`);
const members = {
  AssertionError, ok,
  fail: message => check(false, message, () => 'failed'),
  equal: comparison('to equal', loosely),
  notEqual: comparison('not to equal', (a, b) => !loosely(a, b)),
  strictEqual: comparison('to equal', Object.is),
  notStrictEqual: comparison('not to equal', (a, b) => !Object.is(a, b)),
  deepEqual: comparison('to deeply equal', (a, b) => deepEqual(a, b, loosely)),
  notDeepEqual: comparison('not to deeply equal', (a, b) => !deepEqual(a, b, loosely)),
  deepStrictEqual: comparison('to deeply equal', (a, b) => deepEqual(a, b)),
  notDeepStrictEqual: comparison('not to deeply equal', (a, b) => !deepEqual(a, b)),
  match: comparison('to match', (text, pattern) => typeof text === 'string' && pattern.test(text)),
  doesNotMatch: comparison('not to match', (text, pattern) => typeof text === 'string' && !pattern.test(text)),
  ifError: v => check(v == null, v instanceof Error ? v : undefined, () => `expected no error, and got ${show(v)}`),
  throws(body, expected, message) {
    callable(body);
    try {
      body();
    } catch (thrown) {
      return judgeThrown(thrown, expected, message);
    }
    missing(expected, message);
  },
  doesNotThrow: body => void callable(body)(),
  rejects: async (body, expected, message) =>
    (typeof body === 'function' ? body() : body).then(() => missing(expected, message), thrown => judgeThrown(thrown, expected, message)),
  doesNotReject: async body => void await (typeof body === 'function' ? body() : body),
};

const strict = Object.assign((v, message) => ok(v, message), members, {
  equal: members.strictEqual, notEqual: members.notStrictEqual, deepEqual: members.deepStrictEqual, notDeepEqual: members.notDeepStrictEqual,
});
strict.strict = strict;
return Object.assign((v, message) => ok(v, message), members, { strict });
