// What programs do to files while they are being synced.
import { expect } from 'vitest';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { sh, stored } from '../support/computer.js';
import { imageWith } from '../support/engine.js';
import { test } from '../support/fixtures.js';
import { filesOf } from '../support/workspace.js';

/** The kernel's limit is the whole host's, so this image's Node only acts as if it had been reached. */
const NO_WATCHES = `RUN echo 'require("fs").watch = () => { throw Object.assign(new Error("full"), { code: "ENOSPC" }) }' >/no-watches.cjs
ENV NODE_OPTIONS="--require /no-watches.cjs"`;

const CHURN = 'for i in $(seq 200); do mkdir new; echo $i >new/file; mv new/file new/kept; mv new d$i; done';

test('200 directories that are made, filled and renamed are all stored by the watcher', async ({ host, bot }) => {
  await sh(bot, CHURN);
  const expected = Array.from({ length: 200 }, (_, index) => `d${index + 1}/kept`).sort();
  await expect.poll(() => filesOf(host.client).paths()).toEqual(expected);
  await sh(bot, 'echo again >d200/kept');
  await expect.poll(() => stored(bot, 'd200/kept')).toBe('again\n');
});

test.for(['off', 'failing'])('they are stored by the timer with the watcher %s', async (how, { startHost }) => {
  const computer =
    how === 'off' ? {} : { image: await imageWith('computerd-test-no-watches', defaultImage(), '', NO_WATCHES) };
  const host = await startHost({ computer, sync: { watch: how !== 'off', scanIntervalMs: 1000 } });
  const bot = await host.open();
  await sh(bot, CHURN);
  await expect
    .poll(async () => (await filesOf(host.client).paths()).filter((path) => /^d\d+\/kept$/.test(path)))
    .toHaveLength(200);
  expect(await bot.sync.signal()).toEqual({ status: 'unavailable', detail: expect.stringContaining('watcher') });
  await host.crashAndRestart();
  await bot.sync.reconcile();
  const warned = async () => (await host.health()).warnings.some(({ name }) => name === 'watcher-failed');
  await expect.poll(warned).toBe(how === 'failing');
});

test('no stored version mixes two states of a file that is rewritten in place', async ({ host, bot }) => {
  const rewriter = `fs.writeFileSync('file', Buffer.alloc(2 ** 20, 'B'));
    const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    for (let round = 0; round < 8; round++) {
      const half = Buffer.alloc(2 ** 19, 'AB'[round % 2]);
      const file = fs.openSync('file', 'r+');
      fs.writeSync(file, half);
      pause(150);
      fs.writeSync(file, half);
      fs.closeSync(file);
      pause(400);
    }`;
  let isWriting = true;
  const writing = sh(bot, 'node -e "$CODE"', { env: { CODE: rewriter } }).finally(() => {
    isWriting = false;
  });
  while (isWriting) await bot.sync.reconcile();
  await writing;
  const files = filesOf(host.client);
  const texts = await Promise.all(
    (await files.history({ path: 'file' })).entries.map(({ generationId }) => files.text({ generationId })),
  );
  expect(new Set(texts.map((text) => [...new Set(text)].join('')).filter(Boolean))).toEqual(new Set(['A', 'B']));
});
