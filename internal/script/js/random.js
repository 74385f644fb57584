// $random, and the module uuid.

const draw = name => (...values) => host.dynamic(values.length ? `$random.${name}(${values.join(', ')})` : `$random.${name}`);
const text = alphabet => (length = 10) => Array.from({ length }, () => alphabet[Math.floor(Math.random() * alphabet.length)]).join('');
const letters = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ', digits = '0123456789';
const v4 = () => host.dynamic('$uuid');
const email = () => `${text(letters.slice(0, 26))(10)}@example.com`;

const shared = {
  alphabetic: text(letters), alphanumeric: text(`${letters}${digits}_`), numeric: text(digits), hexadecimal: text(`${digits}abcdef`),
  integer: draw('integer'),
  float: (from = 0, to = 1000) => from + Math.random() * (to - from),
};

const isUUID = v => typeof v === 'string' && /^([\da-f]{8}-[\da-f]{4}-[1-8][\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}|0{8}(-0{4}){3}-0{12})$/i.test(v);

return {
  jetbrains: { ...shared, get uuid() { return v4(); }, get email() { return email(); } },
  httpyac: { ...shared, uuid: v4, guid: v4, email },
  uuid: load('core').refusing({
    v4, validate: isUUID, NIL: '00000000-0000-0000-0000-000000000000',
    version(id) {
      if (!isUUID(id)) throw new TypeError(`${id} is not a UUID`);
      return parseInt(id[14], 16);
    },
  }, 'uuid.', ['v1', 'v3', 'v5', 'v6', 'v7', 'parse', 'stringify']),
};
