// Node's Buffer, and the web's ways between text and bytes.

class Buffer extends Uint8Array {
  static from(source, encoding, length) {
    if (typeof source === 'string') return new Buffer(host.encode(source, encoding ?? 'utf8'));
    if (source instanceof ArrayBuffer) return new Buffer(source, encoding, length);
    if (typeof source !== 'object' || source?.length === undefined && source?.type !== 'Buffer') throw new TypeError('bytes are made from text, an array or other bytes');
    return new Buffer(source.data ?? source);
  }
  static alloc(size, fill = 0) {
    const pattern = typeof fill === 'number' ? [fill] : Buffer.from(fill);
    return fill === 0 ? new Buffer(size) : new Buffer(size).map((_, i) => pattern[i % pattern.length]);
  }
  static concat(list) {
    const whole = new Buffer(list.reduce((size, part) => size + part.length, 0));
    list.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
    return whole;
  }
  static isBuffer(v) { return v instanceof Buffer; }
  static byteLength(v, encoding) { return Buffer.from(v, encoding).length; }

  toString(encoding, start, end) { return host.decode(this.subarray(start, end), encoding ?? 'utf8'); }
  toJSON() { return { type: 'Buffer', data: [...this] }; }
  slice(start, end) { return this.subarray(start, end); }
  equals(other) { return this.length === other.length && this.every((byte, i) => byte === other[i]); }
  indexOf(part, from = 0) {
    return typeof part === 'number' ? super.indexOf(part, from) : this.toString('latin1').indexOf(Buffer.from(part).toString('latin1'), from);
  }
  includes(part, from) { return this.indexOf(part, from) >= 0; }
}

const numbers = { Int8: 1, UInt8: 1, Int16: 2, UInt16: 2, Int32: 4, UInt32: 4, BigInt64: 8, BigUInt64: 8, Float: 4, Double: 8 };
for (const [name, size] of Object.entries(numbers)) {
  const type = { Float: 'Float32', Double: 'Float64' }[name] ?? name.replace('UInt', 'Uint');
  const view = bytes => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (const order of size === 1 ? [''] : ['BE', 'LE']) {
    Buffer.prototype[`read${name}${order}`] = function (at = 0) { return view(this)[`get${type}`](at, order === 'LE'); };
    Buffer.prototype[`write${name}${order}`] = function (v, at = 0) {
      view(this)[`set${type}`](at, v, order === 'LE');
      return at + size;
    };
  }
}

return {
  Buffer,
  wrap: bytes => new Buffer(bytes),
  btoa(text) {
    if (/[^\0-\xff]/.test(text)) throw new RangeError('btoa takes only Latin-1: use Buffer.from(text).toString("base64")');
    return Buffer.from(String(text), 'latin1').toString('base64');
  },
  atob: text => Buffer.from(String(text), 'base64').toString('latin1'),
  TextEncoder: class { encode(text = '') { return new Uint8Array(Buffer.from(String(text))); } },
  TextDecoder: class {
    constructor(encoding = 'utf-8') { this.encoding = encoding; }
    decode(bytes) { return Buffer.from(bytes).toString(this.encoding); }
  },
};
