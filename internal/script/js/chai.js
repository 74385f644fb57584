// Chai's expect and assert. A word that is not known throws, so that a mistyped test cannot pass.

const { AssertionError, refusing } = load('core');
const { show, kind, isObject, deepEqual, pairsUp } = load('inspect');
const exact = load('exact');

// A chain is the value under test, as subject, with the flags that words have set.
function fail(chain, text) {
  throw new AssertionError(`${chain.message ? `${chain.message}: ` : ''}expected ${show(chain.subject)} ${text}`);
}

function judge(chain, holds, verb, ...values) {
  if (!holds === !chain.not) fail(chain, [chain.not ? 'not to' : 'to', verb, ...values.map(show)].join(' '));
}

// need fails whether or not the chain is negated.
function need(chain, holds, what) {
  if (!holds) fail(chain, `to be ${what}`);
}

const equality = chain => chain.deep ? (a, b) => deepEqual(a, b) : (a, b) => a === b;
const isOrdered = v => kind(v) === 'number' || kind(v) === 'bigint' || kind(v) === 'date';

function sizeOf(chain) {
  const size = chain.subject instanceof Map || chain.subject instanceof Set ? chain.subject.size : chain.subject?.length;
  need(chain, typeof size === 'number', 'something with a length');
  return size;
}

function measure(chain, bounds) {
  const v = chain.length ? sizeOf(chain) : chain.subject;
  need(chain, isOrdered(v), 'a number or a date');
  if (!bounds.every(isOrdered)) throw new TypeError(`${bounds.map(show).join(' and ')} is not a number or a date`);
  return v;
}

const bounded = (verb, operator) => (chain, bound) =>
  judge(chain, exact[operator](measure(chain, [bound]), bound), `${chain.length ? 'have a length' : 'be'} ${verb}`, bound);

function lookUp(chain, name) {
  const keys = chain.nested ? name.match(/(\\.|[^.[\]])+/g).map(key => key.replace(/\\(.)/g, '$1')) : [name];
  let v = chain.subject;
  for (const key of keys) {
    if (v == null || !(chain.own ? Object.hasOwn(v, key) : key in Object(v))) return { found: false };
    v = v[key];
  }
  return { found: true, v };
}

function holdsPart(chain, part) {
  const { subject } = chain, equal = equality(chain);
  if (typeof subject === 'string') return subject.includes(part);
  need(chain, isObject(subject), 'a string, an array or an object');
  if (subject[Symbol.iterator]) return [...subject.values()].some(item => equal(item, part));
  if (kind(part) !== 'object') throw new TypeError(`an object cannot include ${show(part)}: use property or keys`);
  return Object.keys(part).every(name => {
    const { found, v } = lookUp(chain, name);
    return found && equal(v, part[name]);
  });
}

const is = (verb, holds) => chain => judge(chain, holds(chain.subject), verb);

// Words that test when they are read.
const properties = {
  ok: is('be truthy', v => v),
  true: is('be true', v => v === true),
  false: is('be false', v => v === false),
  null: is('be null', v => v === null),
  undefined: is('be undefined', v => v === undefined),
  NaN: is('be NaN', Number.isNaN),
  finite: is('be finite', Number.isFinite),
  'exist exists': is('exist', v => v != null),
  empty(chain) {
    const v = chain.subject;
    need(chain, typeof v === 'string' || isObject(v), 'a string, an array or an object');
    judge(chain, (kind(v) === 'object' ? Object.keys(v).length : sizeOf(chain)) === 0, 'be empty');
  },
};

// Words that test when they are called. Their last argument may be a message.
const methods = {
  'a an': (chain, type) => judge(chain, kind(chain.subject) === type.toLowerCase(), `be of type ${type}`),
  'equal equals eq': (chain, v) => judge(chain, equality(chain)(chain.subject, v), chain.deep ? 'deeply equal' : 'equal', v),
  'eql eqls': (chain, v) => judge(chain, deepEqual(chain.subject, v), 'deeply equal', v),
  'above gt greaterThan': bounded('above', '>'),
  'least gte greaterThanOrEqual': bounded('at least', '>='),
  'below lt lessThan': bounded('below', '<'),
  'most lte lessThanOrEqual': bounded('at most', '<='),
  within(chain, low, high) {
    const v = measure(chain, [low, high]);
    judge(chain, exact['>='](v, low) && exact['<='](v, high), 'be within', [low, high]);
  },
  'closeTo approximately': (chain, v, delta) => judge(chain, Math.abs(exact['-'](measure(chain, [v, delta]), v)) <= delta, `be within ${delta} of`, v),
  'instanceof instanceOf': (chain, type) => judge(chain, chain.subject instanceof type, `be an instance of ${type.name}`),
  'include includes contain contains': (chain, part) => judge(chain, holdsPart(chain, part), 'include', part),
  'length lengthOf': (chain, size) => judge(chain, sizeOf(chain) === size, 'have a length of', size),
  'match matches'(chain, pattern) {
    need(chain, chain.subject != null, 'text');
    judge(chain, pattern.exec(chain.subject), 'match', pattern);
  },
  string(chain, part) {
    need(chain, typeof chain.subject === 'string', 'a string');
    judge(chain, chain.subject.includes(part), 'contain', part);
  },
  property(chain, name, ...[expected, ...rest]) {
    need(chain, chain.subject != null, 'something with properties');
    const { found, v } = lookUp(chain, name), hasValue = arguments.length > 2;
    chain.message = rest[0] ?? chain.message;
    judge(chain, found && (!hasValue || equality(chain)(v, expected)), `have the property ${show(name)}${hasValue ? ` of ${show(expected)}` : ''}`);
    chain.subject = v;
  },
  'ownProperty haveOwnProperty': (chain, ...values) => methods.property(Object.assign(chain, { own: true }), ...values),
  'keys key'(chain, ...given) {
    const { subject } = chain, isCollection = subject instanceof Map || subject instanceof Set;
    need(chain, isObject(subject), 'an object');
    let wanted = Array.isArray(given[0]) ? given[0] : isObject(given[0]) ? Object.keys(given[0]) : given;
    if (wanted.length === 0) throw new TypeError('keys needs at least one key');
    if (!isCollection) wanted = wanted.map(String);
    const keys = isCollection ? [...subject.keys()] : Object.keys(subject), has = key => keys.some(other => equality(chain)(other, key));
    const holds = chain.any ? wanted.some(has) : wanted.every(has) && (chain.contains || keys.length === wanted.length);
    judge(chain, holds, `have ${chain.any ? 'any of ' : ''}the keys`, wanted);
  },
  members(chain, [...wanted]) {
    const { subject } = chain, equal = equality(chain);
    need(chain, Array.isArray(subject), 'an array');
    let holds = chain.contains || subject.length === wanted.length;
    if (chain.ordered) holds &&= wanted.every((item, i) => i < subject.length && equal(subject[i], item));
    else holds &&= chain.contains ? wanted.every(item => subject.some(other => equal(other, item))) : pairsUp(wanted, subject, equal);
    judge(chain, holds, `${chain.contains ? 'include' : 'have'} the members`, wanted);
  },
  oneOf: (chain, list) =>
    judge(chain, list.some(item => chain.contains ? holdsPart(chain, item) : equality(chain)(chain.subject, item)), `${chain.contains ? 'include' : 'be'} one of`, list),
  'satisfy satisfies': (chain, holds) => judge(chain, holds(chain.subject), 'satisfy', holds),
  'throw throws Throw'(chain, ...wanted) {
    need(chain, typeof chain.subject === 'function', 'a function');
    let caught = [];
    try {
      (0, chain.subject)();
    } catch (thrown) {
      caught = [thrown];
    }
    const fits = (thrown, v) => {
      const text = String(thrown?.message ?? thrown);
      return typeof v === 'function' ? thrown instanceof v : v instanceof RegExp ? v.test(text) : typeof v === 'string' ? text.includes(v) : v == null || v === thrown;
    };
    judge(chain, caught.some(thrown => wanted.slice(0, 2).every(v => fits(thrown, v))), 'throw', ...wanted);
    chain.subject = caught[0];
  },
};

// Words that set a flag when they are read, and those that do nothing.
const flags = {
  not: { not: true }, deep: { deep: true }, nested: { nested: true }, own: { own: true }, ordered: { ordered: true }, any: { any: true }, all: { any: false },
  'include includes contain contains': { contains: true }, 'length lengthOf': { length: true },
  'a an to be been is that which and has have with at of same but does still also': {},
};

const byWord = table => new Map(Object.entries(table).flatMap(([words, v]) => words.split(' ').map(word => [word, v])));
const [tests, calls, settings] = [properties, methods, flags].map(byWord);
const takesAnyNumber = new Set(['property', 'ownProperty', 'haveOwnProperty', 'keys', 'key', 'throw', 'throws', 'Throw']);

// link is a chain after a word, which can be called if that word is a method.
function link(chain, word) {
  return new Proxy(() => {}, {
    apply(_, __, values) {
      const method = calls.get(word);
      if (!method) throw new TypeError(`${word} is not a function in chai`);
      const after = { ...chain };
      if (word.startsWith('length')) after.length = false;
      if (!takesAnyNumber.has(word)) after.message = values[method.length - 1] ?? chain.message;
      method(after, ...values);
      return link({ ...after, message: chain.message }, 'the result');
    },
    get(_, next) {
      if (typeof next === 'symbol' || next === 'then') return undefined;
      if (!tests.has(next) && !calls.has(next) && !settings.has(next)) throw new TypeError(`${next} is not a word of chai that is supported`);
      if (calls.has(word) && !settings.has(word)) throw new TypeError(`${word} has to be called, as in ${word}(…)`);
      tests.get(next)?.(chain);
      return link({ ...chain, ...settings.get(next) }, next);
    },
  });
}

const expect = (subject, message) => link({ subject, message }, 'expect(…)');
expect.fail = message => load('assert').fail(message);

// Each of assert's functions is a chain, and the number of values that its last word takes.
const chains = {
  'isOk ok': 'ok', 'isNotOk notOk': 'not.ok', isTrue: 'true', isNotTrue: 'not.true', isFalse: 'false', isNotFalse: 'not.false',
  isNull: 'null', isNotNull: 'not.null', isNaN: 'NaN', isUndefined: 'undefined', isDefined: 'not.undefined', exists: 'exist', notExists: 'not.exist',
  isEmpty: 'empty', isNotEmpty: 'not.empty', strictEqual: 'equal 1', notStrictEqual: 'not.equal 1', 'deepEqual deepStrictEqual': 'eql 1', notDeepEqual: 'not.eql 1',
  isAbove: 'above 1', isAtLeast: 'least 1', isBelow: 'below 1', isAtMost: 'most 1', 'closeTo approximately': 'closeTo 2', typeOf: 'a 1', notTypeOf: 'not.a 1',
  instanceOf: 'instanceOf 1', include: 'include 1', notInclude: 'not.include 1', deepInclude: 'deep.include 1', match: 'match 1', notMatch: 'not.match 1',
  property: 'property 1', notProperty: 'not.property 1', propertyVal: 'property 2', deepPropertyVal: 'deep.property 2', nestedProperty: 'nested.property 1',
  nestedPropertyVal: 'nested.property 2', lengthOf: 'lengthOf 1', hasAllKeys: 'keys 1', hasAnyKeys: 'any.keys 1', containsAllKeys: 'include.keys 1',
  sameMembers: 'members 1', sameDeepMembers: 'deep.members 1', includeMembers: 'include.members 1', oneOf: 'oneOf 1', throws: 'throw 2', doesNotThrow: 'not.throw 2',
};
const { equal, notEqual, fail: failNow } = load('assert');
const assert = Object.assign((v, message) => void expect(v, message).ok, { equal, notEqual, fail: failNow });
for (const [name, text] of byWord(chains)) {
  const [words, count = 0] = text.split(' ');
  assert[name] = (subject, ...values) => {
    const end = words.split('.').reduce((chain, word) => chain[word], expect(subject, values[count]));
    if (count) end(...Array.from({ length: count }, (_, i) => values[i]));
  };
}
for (const type of ['Array', 'Boolean', 'Function', 'Number', 'Object', 'String']) {
  assert[`is${type}`] = (v, message) => assert.typeOf(v, type, message);
  assert[`isNot${type}`] = (v, message) => assert.notTypeOf(v, type, message);
}

return refusing({ expect, assert, AssertionError }, 'chai.', ['should', 'use']);
