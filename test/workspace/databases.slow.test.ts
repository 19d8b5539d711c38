import { expect } from 'vitest';
import { sh, stored } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { UNWATCHED } from '../support/workspace.js';

test('a database that is written during sync is sound after a clean stop', async ({ startHost }) => {
  const host = await startHost();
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
  const host = await startHost(UNWATCHED);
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
