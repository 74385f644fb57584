// The hashes and the randomness of Node's crypto.

function hasher(algorithm, key) {
  const parts = [];
  return {
    update(data, encoding) {
      parts.push(Buffer.from(data, encoding));
      return this;
    },
    digest(encoding) {
      const sum = host.digest(algorithm, Buffer.concat(parts), key);
      return encoding ? sum.toString(encoding) : sum;
    },
  };
}

return load('core').refusing({
  createHash: algorithm => hasher(algorithm, undefined),
  createHmac: (algorithm, key) => hasher(algorithm, Buffer.from(key)),
  hash: (algorithm, data, encoding = 'hex') => hasher(algorithm, undefined).update(data).digest(encoding),
  randomBytes: count => host.randomBytes(count),
  randomUUID: () => host.dynamic('$uuid'),
  randomInt: (least, limit) => host.dynamic(limit === undefined ? `$randomInt 0 ${least}` : `$randomInt ${least} ${limit}`),
  getRandomValues(array) {
    new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(host.randomBytes(array.byteLength));
    return array;
  },
  timingSafeEqual: (a, b) => Buffer.from(a).equals(b),
}, 'crypto.', [
  'subtle', 'sign', 'verify', 'createSign', 'createVerify', 'createCipheriv', 'createDecipheriv', 'createPrivateKey', 'createPublicKey',
  'generateKeyPairSync', 'publicEncrypt', 'privateDecrypt', 'pbkdf2Sync', 'scryptSync',
]);
