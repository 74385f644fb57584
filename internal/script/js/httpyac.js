// The names that an httpyac script or expression sees, beside the variables.

const { lazily, refusing, test: beginTest, sleep, env, contentType, AssertionError } = load('core');

// dictionary is an object whose members are kept elsewhere.
const dictionary = ({ keys, get, set }) => new Proxy({}, {
  get: (target, name) => (typeof name === 'string' ? get(name) : undefined) ?? (keys().includes(name) ? null : target[name]),
  has: (_, name) => typeof name === 'string' && get(name) !== undefined,
  set: (_, name, value) => (set(name, value), true),
  deleteProperty: (_, name) => (set(name, undefined), true),
  ownKeys: keys,
  getOwnPropertyDescriptor: (_, name) => keys().includes(name) ? { value: get(name), enumerable: true, configurable: true, writable: true } : undefined,
});

const setHeader = (name, value) => host.writeHeader(name, [value ?? []].flat().map(String));
const headers = dictionary({
  keys: () => [...new Set(host.headerNames())].filter(name => name !== null),
  get(name) {
    const values = host.headerNames().flatMap((key, index) => key?.toLowerCase() === name.toLowerCase() ? host.readPart(index, true) : []);
    return values.length > 1 ? values : values[0];
  },
  set: setHeader,
});

const request = new Proxy({
  get method() { return host.readPart('method', true); },
  get url() { return host.readPart('url', true); },
  get body() { return host.readPart('body', true) || undefined; },
  get headers() { return headers; },
  get contentType() { return headers['content-type'] && contentType(headers['content-type']); },
}, {
  get: (target, name) => name === 'options' ? host.unsupported('request.options') : target[name],
  set(_, name, value) {
    if (name === 'headers') {
      const given = { ...value };
      Object.keys(headers).filter(key => !(key in given)).forEach(key => delete headers[key]);
      Object.keys(given).filter(key => given[key] !== headers[key]).forEach(key => setHeader(key, given[key]));
    } else if (['method', 'url', 'body'].includes(name)) {
      host.writePart(name, value);
    } else {
      host.unsupported(`setting request.${name}`);
    }
    return true;
  },
});

function $view(parts) {
  const timings = { total: parts.duration };
  if (!parts.isHTTP) {
    const view = refusing({ timings }, 'on a response of records, ', ['statusCode', 'headers']);
    return lazily(view, { body: parts.body, parsedBody: () => view.body, records: parts.records, sent: parts.sent });
  }
  const all = {};
  for (const [name, text] of parts.headers) {
    if (name === 'set-cookie') (all[name] ??= []).push(text);
    else all[name] = Object.hasOwn(all, name) ? `${all[name]}, ${text}` : text;
  }
  // Another case finds a header too, so that a test for its absence cannot pass by a spelling.
  const headers = new Proxy(all, { get: (_, name) => all[name] ?? all[name.toLowerCase?.()] });
  const view = { statusCode: parts.status, statusMessage: parts.statusText, headers, timings, contentType: all['content-type'] && contentType(all['content-type']) };
  const parsedBody = () => {
    const body = parts.body();
    return view.body === '' || body === view.body || body instanceof Uint8Array ? undefined : body;
  };
  lazily(view, { body: parts.text, parsedBody, request: parts.request ?? (() => undefined) });
  return Object.defineProperty(view, 'rawBody', { get: parts.bytes });
}

const test = (name, body) => beginTest(name, body)();

// helper makes a test of the response. Look returns what it found, and whether that will do.
const helper = (title, look) => (...values) => test(title(...values), () => {
  const parts = host.response();
  if (!parts) throw new AssertionError('there is no response here');
  const [found, holds] = look($view(parts), ...values);
  if (!holds) throw new AssertionError(`it is ${load('inspect').show(found)}`);
});
Object.assign(test, {
  status: helper(code => `status is ${code}`, (r, code) => [r.statusCode, r.statusCode === code]),
  totalTime: helper(limit => `total time is under ${limit} ms`, (r, limit) => [r.timings.total, r.timings.total < limit]),
  header: helper((name, text) => `header ${name} is ${text}`, (r, name, text) => [r.headers[name], load('inspect').deepEqual(r.headers[name], text)]),
  headerContains: helper((name, text) => `header ${name} contains ${text}`, (r, name, text) => [r.headers[name], [r.headers[name] ?? []].flat().some(v => v.includes(text))]),
  responseBody: helper(text => `body is ${text}`, (r, text) => [r.body, load('inspect').deepEqual(r.body, text)]),
  hasResponseBody: helper(() => 'there is a body', r => [r.body, r.body.length > 0]),
  hasNoResponseBody: helper(() => 'there is no body', r => [r.body, r.body.length === 0]),
});

// only refuses the members that an object lacks.
const only = (object, prefix, changed) => new Proxy(object, {
  get: (_, name) => typeof name === 'symbol' || name === 'toJSON' || name in object ? object[name] : host.unsupported(prefix + name),
  set(_, name, value) {
    if (!changed || !Object.hasOwn(object, name)) host.unsupported(prefix + name);
    changed(object[name] = value);
    return true;
  },
});
const metaData = only({ title: undefined, description: undefined }, 'httpRegion.metaData.', text => host.setTitle(String(text)));

const names = Object.setPrototypeOf({
  test, sleep, $view, response: undefined,
  get request() { return host.hasRequest() ? request : undefined; },
  process: { env },
  httpRegion: only({ metaData }, 'httpRegion.'),
  $global: dictionary({ keys: host.globals, get: host.global, set: (name, value) => host.assign(name, value, host.reach.run) }),
}, null);

return lazily(refusing(names, '', ['$httpyac', '$context', '$requestClient', 'httpFile', 'fetch', '__dirname', '__filename']), {
  crypto: () => load('crypto'),
  $random: () => load('random').httpyac,
});
