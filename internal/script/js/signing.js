// JetBrains' crypto and jwt.

const { refusing } = load('core');
const { createHash, createHmac, randomUUID, getRandomValues } = load('crypto');

const builder = hash => ({
  updateWithText(text, encoding) { return hash.update(String(text), encoding), this; },
  updateWithHex(text) { return hash.update(text, 'hex'), this; },
  updateWithBase64(text) { return hash.update(text, 'base64'), this; },
  digest() {
    const sum = hash.digest();
    return { toHex: () => sum.toString('hex'), toBase64: urlSafe => sum.toString(urlSafe ? 'base64url' : 'base64') };
  },
});

const keyed = algorithm => ({
  withTextSecret: (text, encoding) => builder(createHmac(algorithm, Buffer.from(text, encoding))),
  withHexSecret: text => builder(createHmac(algorithm, Buffer.from(text, 'hex'))),
  withBase64Secret: text => builder(createHmac(algorithm, Buffer.from(text, 'base64'))),
});

const algorithms = make => ({
  ...Object.fromEntries(['md5', 'sha1', 'sha224', 'sha256', 'sha384', 'sha512'].map(name => [name, () => make(name)])),
  sha3: (bits = 256) => make(`sha3-${bits}`),
});

function signature(algorithm, text, secret) {
  if (!/^HS(256|384|512)$/.test(algorithm)) host.unsupported(`a JWT signed with ${algorithm}`);
  return createHmac(`sha${algorithm.slice(2)}`, secret).update(text).digest('base64url');
}
const encoded = v => Buffer.from(JSON.stringify(v)).toString('base64url');
const decoded = text => JSON.parse(Buffer.from(text, 'base64url').toString());

return {
  crypto: refusing({ ...algorithms(name => builder(createHash(name))), hmac: algorithms(keyed), randomUUID, getRandomValues }, 'crypto.', ['subtle']),
  jwt: {
    sign(payload, secret, { algorithm = 'HS256', header, ...others } = {}) {
      Object.keys(others).forEach(name => host.unsupported(`the option ${name} of jwt.sign`));
      const text = `${encoded({ alg: algorithm, typ: 'JWT', ...header })}.${encoded(payload)}`;
      return `${text}.${signature(algorithm, text, secret)}`;
    },
    verify(token, secret, { algorithm, ...others } = {}) {
      Object.keys(others).forEach(name => host.unsupported(`the option ${name} of jwt.verify`));
      const [header, payload, ...rest] = token.split('.');
      if (rest.join('.') !== signature(algorithm ?? decoded(header).alg, `${header}.${payload}`, secret)) return false;
      const { exp = Infinity, nbf = 0 } = decoded(payload), now = Date.now() / 1000;
      return nbf <= now && now < exp;
    },
    decode: token => decoded(token.split('.')[1]),
  },
};
