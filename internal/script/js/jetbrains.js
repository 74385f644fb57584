// The names that a JetBrains script sees.

const { lazily, refusing, test, exit, log, sleep, env, contentType, AssertionError } = load('core');

const storage = (reach, read) => ({
  get: name => read(String(name)) ?? null,
  set: (name, value) => host.assign(String(name), value, reach),
  clear: name => host.assign(String(name), undefined, reach),
});

const global = {
  ...storage(host.reach.run, host.global),
  isEmpty: () => host.globals().length === 0,
  clearAll: () => host.globals().forEach(global.clear),
  headers: {
    set: (name, value) => host.setGlobalHeader(name, value == null ? [] : [String(value)]),
    clear: name => host.setGlobalHeader(name, []),
  },
};
const variables = storage(host.reach.region, host.variable);
const environment = { get: name => host.environment(String(name)) };

const client = {
  global, log,
  variables: { global, environment, file: storage(host.reach.file, host.variable), request: variables },
  // Tests run when the script has ended.
  test: (name, body) => queueMicrotask(test(name, body)),
  assert(holds, message) {
    if (!holds) throw new AssertionError(message ?? 'the assertion does not hold');
  },
  exit() { throw exit; },
};

// A part is a function after the request, and has these methods before it. Here it is both.
function part(which) {
  const rendered = () => host.readPart(which, true);
  return Object.assign(rendered, { getRaw: () => host.readPart(which, false), tryGetSubstituted: () => host.readPart(which, true), toString: () => rendered() });
}

function headers() {
  return host.headerNames().flatMap((name, index) => {
    const value = part(index);
    return name === null ? [] : { name, value, getRawValue: value.getRaw, tryGetSubstitutedValue: value.tryGetSubstituted };
  });
}

const request = refusing({
  variables, environment, url: part('url'), body: part('body'),
  get method() { return host.readPart('method', true); },
  headers: { all: headers, findByName: name => headers().find(h => h.name.toLowerCase() === name.toLowerCase()) ?? null },
  iteration: () => host.variable('$index') ?? 0,
  templateValue: index => host.templateValue(index),
  skip() {
    host.cancel();
    throw exit;
  },
}, 'request.', ['replay']);

function response(parts) {
  const valuesOf = name => parts.headers.filter(([key]) => key === name.toLowerCase()).map(([, text]) => text);
  const valueOf = name => valuesOf(name)[0] ?? null;
  const type = contentType(valueOf('content-type'));
  const shared = { headers: { valueOf, valuesOf }, contentType: { ...type, charset: type.charset ?? 'utf-8' } };
  if (!parts.isHTTP) return lazily(refusing(shared, 'on a response of records, ', ['status']), { body: parts.body, records: parts.records, sent: parts.sent });
  const cookies = () => valuesOf('set-cookie').map(line => {
    const [, name, value] = /^\s*([^=;]*)=?([^;]*)/.exec(line);
    return { name, value };
  });
  const body = () => parts.text() === '' ? null : parts.body();
  return lazily({ status: parts.status, ...shared, cookies, cookiesByName: name => cookies().filter(c => c.name === name) }, { body });
}

const names = Object.setPrototypeOf({
  client, request, sleep, $env: env,
  get response() {
    const parts = host.response();
    return parts && response(parts);
  },
  jsonPath: (root, path) => host.jsonPath(typeof root === 'string' ? JSON.parse(root) : root, path),
  xpath: (document, path) => host.xpath(document, path),
  get $uuid() { return host.dynamic('$uuid'); },
  get $timestamp() { return host.dynamic('$timestamp'); },
  get $isoTimestamp() { return host.dynamic('$isoTimestamp'); },
  get $randomInt() { return host.dynamic('$randomInt'); },
}, null);

return lazily(refusing(names, '', ['DOMParser', 'execFile', 'execFileSync', 'exec', 'execSync', 'spawn', 'spawnSync']), {
  crypto: () => load('signing').crypto,
  jwt: () => load('signing').jwt,
  string2byteArray: () => text => Buffer.from(text),
  $random: () => load('random').jetbrains,
  Window: () => ({ atob, btoa }),
  window: () => ({ atob, btoa }),
});
