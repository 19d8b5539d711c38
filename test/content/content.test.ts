import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ContentStore } from '../../src/content/content-store.js';
import { fetchFiles } from '../../src/content/fetch.js';
import { Vault } from '../../src/content/vault.js';
import { SecretKey } from '../../src/stores/secret-key.js';
import { chunkOf, encodeChunks } from '../../src/wire/chunks.js';
import { CHUNK_BYTES_MAX, CHUNK_BYTES_MIN, cutBytes, cutStream } from '../../src/wire/cutting.js';
import { storeOver } from '../workspace/simulation/bucket.js';

const MiB = 2 ** 20;
const KEY = new SecretKey('secret');
const noise = (seed, bytes) => createHash('shake256', { outputLength: bytes }).update(`${seed}`).digest();

/** A User's content in memory. Several may share `objects`, as daemons share a store. */
function open({ objects = new Map(), epoch = () => 1, prefix = 'user/', ...overrides } = {}) {
  const seen = { requests: 0 };
  const store = { ...storeOver(objects, async (effect) => ++seen.requests && effect()), ...overrides };
  const owner = { claim: async () => epoch(), confirm: async () => epoch() };
  const content = new ContentStore({ vault: new Vault(store, KEY, prefix), owner });
  const upload = (work) => content.uploading((one) => work(one).finally(() => one.flush()));
  return {
    ...{ objects, content, seen, upload },
    reopened: () => open({ objects }),
    add: (bytes) => upload((one) => one.addBytes(bytes)),
    read: (address, range) => buffer(range ? content.reader.stream(address, range) : content.reader.checked(address)),
    bytes: () => [...objects.values()].reduce((sum, { length }) => sum + length, 0),
    keys: (folder) => [...objects.keys()].filter((key) => key.includes(`/${folder}/`)),
    sweep: (kept, fence = async () => {}) => content.sweep({ refresh: async () => {}, references: () => kept, fence }),
    /** As sync stores a file. `sent` is what the guest really has. Resolves to the address and the bytes transferred. */
    async fetch(bytes, sent = bytes) {
      let transferred = 0;
      const source = {
        async *read(ranges) {
          for (const { offset = 0, size } of ranges) {
            transferred += size;
            yield sent.subarray(offset, offset + size);
          }
        },
        async *cut() {
          yield encodeChunks(cutBytes(bytes).map(chunkOf));
        },
      };
      const file = { path: 'file', ...chunkOf(bytes) };
      const addresses = await upload((one) => fetchFiles(one, source, [file], content.tails));
      return { address: addresses.get(file.hash), transferred };
    },
  };
}

test('a stream is cut as its bytes are, however it arrives', async () => {
  const all = noise(1, 6 * MiB);
  const sizes = fc.oneof(fc.integer({ min: 0, max: 300_000 }), fc.constantFrom(2 * MiB, 4 * MiB, 5 * MiB + 1));
  const property = fc.asyncProperty(sizes, fc.integer({ min: 1000, max: 3 * MiB }), async (size, step) => {
    const bytes = all.subarray(0, size);
    const pieces = Array.from({ length: Math.ceil(size / step) }, (_, at) =>
      bytes.subarray(at * step, (at + 1) * step),
    );
    const chunks = [];
    for await (const chunk of cutStream(pieces)) chunks.push(chunkOf(chunk));
    expect(chunks).toEqual(cutBytes(bytes).map(chunkOf));
    expect(chunks.reduce((sum, chunk) => sum + chunk.size, 0)).toBe(size);
    for (const chunk of chunks.slice(0, -1))
      expect(chunk.size > CHUNK_BYTES_MIN && chunk.size <= CHUNK_BYTES_MAX).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test('where chunks end is part of the format, since a change would store every large file anew', () => {
  expect(cutBytes(noise(1, 2 * MiB)).map(({ length }) => length)).toMatchInlineSnapshot(`
    [
      290981,
      641945,
      357260,
      477211,
      329755,
    ]
  `);
});

test('an edit, an insertion and a removal in a large file move only the chunks around them', async () => {
  const user = open();
  const original = noise(2, 40 * MiB);
  await user.fetch(original);
  const [head, rest] = [original.subarray(0, 7 * MiB), original.subarray(7 * MiB)];
  for (const middle of [[noise(3, 1024), rest.subarray(1024)], [noise(4, 1024), rest], [rest.subarray(1024)]]) {
    const [edited, before] = [Buffer.concat([head, ...middle]), user.bytes()];
    const { address, transferred } = await user.fetch(edited);
    expect(Math.max(transferred, user.bytes() - before)).toBeLessThan(2.1 * MiB);
    expect((await user.reopened().read(address)).equals(edited)).toBe(true);
  }
});

test('appends to a log store little more than was appended, and every version reads back', async () => {
  const user = open();
  const log = noise(5, 3 * MiB + 200 * 100);
  await user.fetch(log.subarray(0, 3 * MiB));
  const [before, versions] = [user.bytes(), []];
  for (let lines = 1; lines <= 60; lines++)
    versions.push((await user.fetch(log.subarray(0, 3 * MiB + lines * 100))).address);
  expect((user.bytes() - before) / 60).toBeLessThan(4000);
  for (const address of [versions[0], versions[30], versions[59]])
    expect((await user.read(address)).equals(log.subarray(0, address.size))).toBe(true);
});

test('any range of a content reads as that range, also where its chunks repeat', async () => {
  const user = open();
  const bytes = Buffer.concat([noise(6, 15 * MiB), Buffer.alloc(5 * MiB), noise(6, MiB)]);
  const address = await user.upload((upload) => upload.addStream([bytes]));
  expect(user.bytes()).toBeLessThan(18 * MiB);
  const edge = cutBytes(bytes)[0].length;
  const position = fc.oneof(fc.integer({ min: 0, max: bytes.length + 9 }), fc.constantFrom(0, edge - 1, edge));
  const property = fc.asyncProperty(
    position,
    fc.constantFrom(0, 1, edge, 3 * MiB, Infinity),
    async (offset, length) => {
      expect((await user.read(address, { offset, length })).equals(bytes.subarray(offset, offset + length))).toBe(true);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('text is compressed, and only its own User and place can decrypt it', async () => {
  const user = open();
  const address = await user.add(Buffer.from('a line of a log\n'.repeat(10_000)));
  expect(user.bytes()).toBeLessThan(2000);
  const moved = new Map([...user.objects].map(([key, bytes]) => [key.replace('user/', 'other/'), bytes]));
  await expect(open({ objects: moved, prefix: 'other/' }).read(address)).rejects.toThrow('has lost');
});

test.for([100, MiB])('%i bytes that arrive changed are not stored under their hash', async (size) => {
  const user = open();
  const bytes = noise(7, size);
  for (const sent of [bytes.with(size - 1, bytes.at(-1) ^ 1), bytes.subarray(0, -1)])
    expect((await user.fetch(bytes, sent)).address).toBeUndefined();
  expect((await user.read((await user.fetch(bytes)).address)).equals(bytes)).toBe(true);
});

test('a content whose chunks do not add up to its hash fails to read, and spoils no honest copy', async () => {
  const user = open();
  const [honest, other] = [noise(8, MiB), noise(9, MiB)];
  const forged = { ...(await user.add(other)), hash: chunkOf(honest).hash };
  await expect(user.read(forged)).rejects.toThrow('do not have the hash');
  expect((await user.read((await user.fetch(honest)).address)).equals(honest)).toBe(true);
});

test('a new daemon finds many blobs with few requests, and without its index objects too', async () => {
  const user = open();
  const addresses = [];
  for (let count = 0; count < 130; count++) addresses.push(await user.add(Buffer.from(`file ${count}`)));
  const fresh = user.reopened();
  expect(String(await fresh.read(addresses[7]))).toBe('file 7');
  expect(fresh.seen.requests).toBeLessThan(10);
  const [first, second] = user.keys('indexes');
  user.objects.delete(first);
  user.objects.set(second, Buffer.from('damaged'));
  expect([
    String(await user.reopened().read(addresses[7])),
    String(await user.reopened().read(addresses[100])),
  ]).toEqual(['file 7', 'file 100']);

  expect(await user.sweep(addresses)).toBe(130);
  expect([user.keys('blobs').length, user.keys('condemned')]).toEqual([1, []]);
  expect(String(await fresh.read(addresses[129]))).toBe('file 129');
});

test('a read follows its chunks when a sweep moves them midway', async () => {
  const user = open();
  const bytes = noise(10, 9 * MiB);
  const kept = await user.upload(async (upload) => {
    await upload.addBytes(Buffer.concat([noise(11, MiB), bytes.subarray(0, 5 * MiB), noise(12, MiB), bytes]));
    return upload.addBytes(bytes);
  });
  const pieces = [];
  for await (const piece of user.reopened().content.reader.checked(kept))
    if (pieces.push(piece) === 1) expect(await user.sweep([kept])).toBeGreaterThan(1);
  expect(Buffer.concat(pieces).equals(bytes)).toBe(true);
  expect(user.bytes()).toBeLessThan(9.1 * MiB);
});

test('a sweep spares what is held, and what an upload comes to rely on during it', async () => {
  const user = open();
  const [held, reused] = [await user.add(Buffer.from('held')), await user.add(Buffer.from('reused'))];
  await user.add(Buffer.from('garbage'));
  const fence = async () => void (await user.add(Buffer.from('reused')));
  expect(await user.content.holding([held], () => user.sweep([], fence))).toBe(1);
  expect([String(await user.read(held)), String(await user.read(reused))]).toEqual(['held', 'reused']);
});

test("a new owner does not rely on a blob that the old owner's stalled sweep goes on to delete", async () => {
  const objects = new Map();
  let address;
  const old = open({
    objects,
    async delete(key) {
      address ??= await open({ objects, epoch: () => 2 }).add(Buffer.from('wanted again'));
      objects.delete(key);
    },
  });
  await old.add(Buffer.from('wanted again'));
  expect(await old.sweep([])).toBe(1);
  expect(String(await open({ objects }).read(address))).toBe('wanted again');
});

test('an upload that began under an earlier claim cannot be committed', async () => {
  let epoch = 1;
  const commit = open({ epoch: () => epoch }).content.uploading(async (_, writer) => {
    epoch = 3;
    await writer.confirm();
  });
  await expect(commit).rejects.toMatchObject({ reason: 'displaced' });
});

test('a sweep deletes nothing if a chunk list is lost, and keeps a blob whose live chunk is damaged', async () => {
  const user = open();
  const large = await user.add(noise(13, 5 * MiB));
  user.objects.delete(user.keys('blobs')[1]);
  await expect(user.sweep([large])).rejects.toThrow('has lost');
  expect(user.keys('blobs')).toHaveLength(1);

  const other = open();
  const kept = await other.upload((upload) => upload.addBytes(noise(14, 9)).then(() => upload.addBytes(noise(15, 9))));
  other.objects.get(other.keys('blobs')[0])[30] ^= 1;
  expect([await other.sweep([kept]), other.keys('blobs').length]).toEqual([0, 1]);
});
