import { createHash, randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';

test('a large file streams both ways, and a failed upload leaves the old one', async ({ host, bot }) => {
  const path = '/workspace/large';
  const block = randomBytes(2 ** 20);
  const wanted = createHash('sha256');
  function* blocks(count) {
    for (let index = 0; index < count; index++) yield block;
  }
  for (const chunk of blocks(400)) wanted.update(chunk);
  expect(await bot.file.write({ path }, { upload: blocks(400) })).toMatchObject({ size: 400 * 2 ** 20 });

  function* failing() {
    yield* blocks(20);
    throw new Error('the source failed');
  }
  expect((await failure(bot.file.write({ path }, { upload: failing() }))).message).toBe('the source failed');
  await expect.poll(() => sh(bot, 'ls -A /workspace')).toBe('large');

  const read = createHash('sha256');
  await bot.file.read({ path, stream: true }, { onItem: ({ bytes }) => read.update(bytes) });
  expect(read.digest('hex')).toBe(wanted.digest('hex'));
  expect(await failure(bot.file.read({ path }))).toMatchObject({
    code: 'limit-exceeded',
    hint: expect.stringContaining('stream'),
  });
  expect((await host.post('file.write', { ...host.ids, path, upload: true })).status).toBe(400);
});
