import { copyFileSync, cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { objectsAt } from '../releases/canaries.js';
import { test } from '../support/fixtures.js';
import { runCli } from '../support/host.js';
import { scratchDirectory } from '../support/scratch.js';
import { filesOf } from '../support/workspace.js';
import { local } from './local.js';

test('`store export` needs only a copy of the store and the key, and exits with 1 on damage', async ({ startHost }) => {
  const [host, cwd] = [await startHost(), scratchDirectory()];
  await filesOf(host.client).put('notes/plan.txt', 'kept');
  await filesOf(host.client, { userId: '../odd' }).put('file', 'odd');
  await host.stop();
  cpSync(join(host.stateDir, 'store'), join(cwd, 'copy'), { recursive: true });
  rmSync(join(cwd, 'copy/.staging'), { recursive: true });
  copyFileSync(join(host.stateDir, 'secret-key'), join(cwd, 'key'));
  const run = (target, { store = 'copy', key = 'key' } = {}) =>
    runCli(['store', 'export', target, '--store', store, '--key', key, '--state-dir', 'none'], { cwd });
  const failed = (text) => ({ code: 1, stderr: expect.stringContaining(text) });

  const before = objectsAt(join(cwd, 'copy'));
  expect(await run('out')).toMatchObject({ code: 0, stdout: expect.stringContaining('Users: 2, files: 2') });
  expect(local(cwd, 'cat out/user/roots/*/notes/plan.txt out/odd~*/roots/*/file; ls')).toBe('keptoddcopy\nkey\nout\n');
  expect(objectsAt(join(cwd, 'copy'))).toEqual(before);

  writeFileSync(join(cwd, 'wrong'), 'a'.repeat(64));
  expect(await run('out')).toMatchObject(failed('is not empty'));
  expect(await run('new', { key: 'wrong' })).toMatchObject(failed('key does not match'));
  expect(await run('new', { key: 'absent' })).toMatchObject(failed('no secret key'));
  expect(await run('new', { store: 'out' })).toMatchObject(failed('no store'));
  local(cwd, 'rm copy/users/*/content/blobs/*');
  expect(await run('new')).toMatchObject({ code: 1, stdout: expect.stringContaining('notes/plan.txt') });
});
