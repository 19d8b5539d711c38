// What programs do to files while they are being synced.
import { expect } from 'vitest';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { sh, stored } from '../support/computer.js';
import { imageWith } from '../support/engine.js';
import { test } from '../support/fixtures.js';
import { filesOf, UNWATCHED } from '../support/workspace.js';

const withTools = async () => ({
  image: await imageWith('computerd-test-tools', defaultImage(), 'python3-minimal sqlite3 libpython3-stdlib'),
});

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

test('a database that is written during sync is sound after a clean stop', async ({ startHost }) => {
  const host = await startHost({ computer: await withTools() });
  const bot = await host.open();
  const rows = `(echo 'PRAGMA journal_mode = WAL; CREATE TABLE t (x); CREATE INDEX i ON t (x);'
    yes 'INSERT INTO t VALUES (randomblob(200));') | sqlite3 data.db`;
  await bot.process.launch({ processId: 'writer', command: rows });
  await sh(bot, 'until [ "$(stat -c %s data.db 2>/dev/null || echo 0)" -gt 100000 ]; do sleep 0.05; done');
  for (let round = 0; round < 2; round++) await bot.sync.reconcile();
  await bot.computer.destroy();
  expect(await sh(bot, `sqlite3 data.db 'PRAGMA integrity_check; SELECT count(*) > 100 FROM t'`)).toBe('ok\n1');
});

test('a write through a mapping, which changes no time, is found', async ({ startHost }) => {
  const host = await startHost({ ...UNWATCHED, computer: await withTools() });
  const bot = await host.open();
  const program = `import mmap
with open('file', 'r+b') as file: mapped = mmap.mmap(file.fileno(), 0)
mapped[:] = b'one'
open('/tmp/ready', 'w').close()
open('/tmp/go').read()
mapped[:] = b'two'`;
  await sh(bot, 'printf nil >file; mkfifo /tmp/go /tmp/ready');
  const running = sh(bot, 'python3 -c "$CODE"', { env: { CODE: program } });
  // A file that has only just changed is read again anyway, so this one must be older.
  const ageMs = '$(($(date +%s%3N) - $(stat -c %.3Z file | tr -d .)))';
  await sh(bot, `cat /tmp/ready; until [ ${ageMs} -gt 100 ]; do sleep 0.02; done`);
  await bot.sync.reconcile();
  expect(await stored(bot, 'file')).toBe('one');
  await Promise.all([sh(bot, ': >/tmp/go'), running]);
  await bot.sync.reconcile();
  expect(await stored(bot, 'file')).toBe('two');
});
