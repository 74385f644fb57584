// URL and URLSearchParams.

const escape = text => encodeURIComponent(text).replace(/[!'()~]/g, c => `%${c.charCodeAt(0).toString(16).toUpperCase()}`).replaceAll('%20', '+');
const unescape = text => text.replaceAll('+', ' ').replace(/(%[\da-f]{2})+/gi, run => Buffer.from(run.replaceAll('%', ''), 'hex').toString());

function pairsOf(source) {
  if (typeof source === 'object') {
    return Array.from(source[Symbol.iterator] ? source : Object.entries(source), ([name, value]) => [String(name), String(value)]);
  }
  return String(source).replace(/^\?/, '').split('&').filter(Boolean).map(pair => /^([^=]*)=?(.*)$/s.exec(pair).slice(1).map(unescape));
}

class URLSearchParams {
  #pairs;
  constructor(source) { this.#pairs = pairsOf(source ?? ''); }
  get [Symbol.toStringTag]() { return 'URLSearchParams'; }
  get size() { return this.#pairs.length; }
  append(name, value) { this.#pairs.push([String(name), String(value)]); }
  delete(name, value) { this.#pairs = this.#pairs.filter(([key, text]) => key !== String(name) || value !== undefined && text !== String(value)); }
  getAll(name) { return this.#pairs.filter(([key]) => key === String(name)).map(([, text]) => text); }
  get(name) { return this.getAll(name)[0] ?? null; }
  has(name, value) { return this.getAll(name).some(text => value === undefined || text === String(value)); }
  set(name, value) {
    const at = this.#pairs.findIndex(([key]) => key === String(name));
    this.delete(name);
    this.#pairs.splice(at < 0 ? this.size : at, 0, [String(name), String(value)]);
  }
  sort() { this.#pairs.sort(([a], [b]) => a < b ? -1 : a > b ? 1 : 0); }
  forEach(visit) { this.#pairs.forEach(([name, value]) => visit(value, name, this)); }
  keys() { return this.#pairs.map(([name]) => name).values(); }
  values() { return this.#pairs.map(([, value]) => value).values(); }
  entries() { return this.#pairs.map(pair => [...pair]).values(); }
  [Symbol.iterator]() { return this.entries(); }
  toString() { return this.#pairs.map(pair => pair.map(escape).join('=')).join('&'); }
}

class URL {
  #query;
  constructor(text, base = '') {
    const { scheme, username, password, hostname, port, path, query, fragment } = host.parseURL(String(text), String(base));
    const usualPort = { http: '80', https: '443', ws: '80', wss: '443' }[scheme];
    Object.assign(this, {
      protocol: `${scheme}:`, username, password, hostname, port: port === usualPort ? '' : port,
      pathname: path || (usualPort ? '/' : ''), search: query, hash: fragment && `#${fragment}`,
    });
  }
  get [Symbol.toStringTag]() { return 'URL'; }
  get host() { return this.port ? `${this.hostname}:${this.port}` : this.hostname; }
  set host(text) { [, this.hostname, this.port = ''] = /^(.*?)(?::(\d+))?$/.exec(text); }
  get origin() { return `${this.protocol.replace(/:?$/, ':')}//${this.host}`; }
  // The query stays as it was written until its parameters are changed.
  get search() {
    const now = String(this.searchParams), query = now === String(new URLSearchParams(this.#query)) ? this.#query : now;
    return query && `?${query}`;
  }
  set search(text) { this.searchParams = new URLSearchParams(this.#query = text.replace(/^\?/, '')); }
  get href() {
    const user = this.username && `${[this.username, this.password].filter(Boolean).map(encodeURIComponent).join(':')}@`;
    return this.origin.replace('//', () => `//${user}`) + this.pathname.replace(/^(?=[^/])/, '/') + this.search + this.hash.replace(/^(?=[^#])/, '#');
  }
  toString() { return this.href; }
  toJSON() { return this.href; }
}

return { URL, URLSearchParams };
