/** Structured clones as JSON text. Equal values give equal texts, so a record's text shows whether it has changed. */
import { fromBase64, toBase64 } from './base64.js';
import { decodeKey, type EncodedKey, encodeKey, type SealedKeys } from './keys.js';

/** Objects are numbered in the order in which they are met, and `seen` refers back to one. That covers cycles. */
type Node =
  | null
  | boolean
  | number
  | string
  | ['undefined']
  | ['seen', number]
  | ['number' | 'bigint' | 'date' | 'buffer', string]
  | ['boxed', Node]
  | ['regexp', string, string]
  | ['error', string, string, string]
  | ['view', string, Node, number, number]
  | ['blob', string, string]
  | ['file', string, string, string, number]
  | ['key', EncodedKey]
  | ['object' | 'map', [Node, Node][]]
  | ['array', [Node, Node][], number]
  | ['set', Node[]];

/** The standard classes, by name. */
const classes = globalThis as unknown as Record<string, (new (...parts: unknown[]) => object) | undefined>;

/** Throws a RangeError as soon as the value is known to be too long, and a TypeError for what has no encoding. */
export async function encode(top: unknown, charactersMax = Infinity, sealed: SealedKeys = new Map()): Promise<string> {
  const numbers = new Map<object, number>();
  let room = charactersMax;
  const spend = (characters: number) => {
    room -= characters;
    if (room < 0) throw new RangeError('The value is too long.');
  };
  const pairsOf = async (entries: Iterable<[unknown, unknown]>) => {
    const pairs: [Node, Node][] = [];
    for (const [key, value] of entries) pairs.push([await nodeOf(key), await nodeOf(value)]);
    return pairs;
  };
  const nodeOf = async (value: unknown): Promise<Node> => {
    spend(typeof value === 'string' ? value.length + 1 : 1);
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    if (Object.is(value, -0)) return ['number', '-0'];
    if (typeof value === 'number') return Number.isFinite(value) ? value : ['number', String(value)];
    if (typeof value === 'bigint') return ['bigint', String(value)];
    if (typeof value !== 'object') return ['undefined'];
    const number = numbers.get(value);
    if (number !== undefined) return ['seen', number];
    numbers.set(value, numbers.size);
    if (Array.isArray(value)) return ['array', await pairsOf(Object.entries(value)), value.length];
    if (Object.getPrototypeOf(value) === Object.prototype) return ['object', await pairsOf(Object.entries(value))];
    if (value instanceof Map) return ['map', await pairsOf(value)];
    if (value instanceof Set) return ['set', (await pairsOf([...value].map((one) => [one, null]))).map(([one]) => one)];
    if (value instanceof Date) return ['date', String(value.getTime())];
    if (value instanceof RegExp) return ['regexp', value.source, value.flags];
    if (isSecureContext && value instanceof CryptoKey) return ['key', await encodeKey(value, sealed)];
    if (value instanceof Error && !(value instanceof DOMException))
      return ['error', value.name, value.message, value.stack ?? ''];
    if ([Boolean, Number, String, BigInt].some((type) => value instanceof type))
      return ['boxed', await nodeOf(value.valueOf())];
    if (ArrayBuffer.isView(value)) {
      const length = 'length' in value ? Number(value.length) : value.byteLength;
      return ['view', value.constructor.name, await nodeOf(value.buffer), value.byteOffset, length];
    }
    if (value instanceof ArrayBuffer) {
      spend(value.byteLength);
      return ['buffer', toBase64(value)];
    }
    if (!(value instanceof Blob)) throw new TypeError('The value has no encoding.');
    spend(value.size);
    const bytes = toBase64(await value.arrayBuffer());
    return value instanceof File
      ? ['file', bytes, value.type, value.name, value.lastModified]
      : ['blob', bytes, value.type];
  };
  return JSON.stringify(await nodeOf(top));
}

export function decode(text: string): Promise<unknown> {
  const objects: unknown[] = [];
  const revive = async (node: Node): Promise<unknown> => {
    if (!Array.isArray(node)) return node;
    if (node[0] === 'undefined') return undefined;
    if (node[0] === 'number') return Number(node[1]);
    if (node[0] === 'bigint') return BigInt(node[1]);
    if (node[0] === 'seen') return objects[node[1]];
    const number = objects.push(undefined) - 1;
    const keep = <Made>(made: Made) => {
      objects[number] = made;
      return made;
    };
    switch (node[0]) {
      case 'array':
      case 'object': {
        const made = keep(node[0] === 'array' ? new Array(node[2]) : {});
        // An assignment would give the name `__proto__` its special meaning.
        for (const [key, value] of node[1])
          Object.defineProperty(made, String(key), { value: await revive(value), enumerable: true });
        return made;
      }
      case 'map': {
        const made = keep(new Map());
        for (const [key, value] of node[1]) made.set(await revive(key), await revive(value));
        return made;
      }
      case 'set': {
        const made = keep(new Set());
        for (const member of node[1]) made.add(await revive(member));
        return made;
      }
      case 'date':
        return keep(new Date(Number(node[1])));
      case 'regexp':
        return keep(new RegExp(node[1], node[2]));
      case 'key':
        return keep(await decodeKey(node[1]));
      case 'error':
        return keep(Object.assign(new (classes[node[1]] ?? Error)(node[2]), { stack: node[3] }));
      case 'boxed':
        return keep(Object(await revive(node[1])));
      case 'view':
        return keep(new (classes[node[1]] ?? DataView)((await revive(node[2])) as ArrayBuffer, node[3], node[4]));
      case 'buffer':
        return keep(fromBase64(node[1]));
      case 'blob':
        return keep(new Blob([fromBase64(node[1])], { type: node[2] }));
      case 'file':
        return keep(new File([fromBase64(node[1])], node[3], { type: node[2], lastModified: node[4] }));
    }
  };
  return revive(JSON.parse(text));
}
