// `0.1.0.tar.gz` is a state directory that the release itself wrote, through `write.mjs`.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect } from 'vitest';
import { computerIdOf } from '../../dist/src/computers/ids.js';
import { sh, stored } from '../support/computer.js';
import { docker } from '../support/engine.js';
import { test } from '../support/fixtures.js';

/** For `startHost`. Its effects would have expired long since. */
function fromRelease({ stateDir }) {
  mkdirSync(stateDir, { mode: 0o700 });
  execFileSync('tar', ['-xzf', join(import.meta.dirname, '0.1.0.tar.gz'), '-C', stateDir]);
  const database = new DatabaseSync(join(stateDir, 'state.db'));
  database.prepare('UPDATE effects SET expires_at = ?').run(Date.now() + 3_600_000);
  database.close();
}

test('what the release stored opens whole, and one of its Users can be purged', async ({ startHost }) => {
  const host = await startHost({}, fromRelease);
  const tokens = JSON.parse(readFileSync(join(host.stateDir, 'tokens.json'), 'utf8'));
  const firstEventOf = async (userId) => {
    const events = host.client.events.watch({ userId, cursor: 0 });
    await events.next();
    return (await events.next()).value;
  };
  expect(await firstEventOf('purged')).toMatchObject({ userId: 'purged', type: 'computer.assigned' });

  const bot = await host.connect({ token: tokens.kept }).open({ userId: 'kept', botId: 'bot' });
  expect(bot.opened).toMatchObject({ assignment: { generation: 1 }, backendGeneration: 2 });
  expect(await sh(bot, 'echo once >>file; cat file', { effectId: 'append' })).toBe('once');
  expect([await sh(bot, 'echo $API_KEY; cat file'), await stored(bot, 'file')]).toEqual([
    'key of kept\nonce',
    'once\n',
  ]);
  expect((await bot.run.list()).runs).toMatchObject([{ label: 'first', status: 'finished' }]);

  const copyPath = join(host.stateDir, 'state.db.version-5');
  const isInCopy = (userId) =>
    [`"${userId}"`, computerIdOf(userId)].map((text) => readFileSync(copyPath).includes(text));
  expect(isInCopy('purged')).toEqual([true, true]);
  await host.client.computer.destroy({ userId: 'purged', purge: true });
  expect([...isInCopy('purged'), ...isInCopy('kept')]).toEqual([false, false, true, true]);
  expect((await host.post('run.list', { userId: 'purged' }, { token: tokens.purged })).status).toBe(401);
  const again = await host.open('bot', 'purged');
  expect(await sh(again, 'echo "[$API_KEY]"; ls')).toBe('[]');
  expect(await firstEventOf('purged')).toMatchObject({ assignmentGeneration: 2 });
  expect(await firstEventOf('kept')).toMatchObject({ cursor: 1 });
});

test('a Computer in any state that the release recorded wakes on its own volumes', async ({ startHost }) => {
  const host = await startHost({}, fromRelease);
  for (const volume of JSON.parse(readFileSync(join(host.stateDir, 'volumes.json'), 'utf8')))
    await docker.createVolume(volume);
  const { volumes } = await host.leftovers();
  expect(await host.client.computer.get({ userId: 'hibernated' })).toMatchObject({
    state: 'hibernated',
    sync: { status: 'stored' },
  });
  expect(await host.client.computer.get({ userId: 'lost' })).toMatchObject({ sync: { status: 'unstored' } });
  // The archive has no containers, so those that were running or paused are found lost.
  const reasons = {
    ...{ hibernated: 'woken', reprovisioned: 'woken', reassigned: 'reassigned' },
    ...{ lost: 'recovered', paused: 'recovered', running: 'recovered' },
  };
  for (const [userId, reason] of Object.entries(reasons)) {
    const { lineage } = await (await host.open('bot', userId)).computer.get();
    expect(lineage[0], userId).toMatchObject({ reason, backendGeneration: lineage[1].backendGeneration + 1 });
  }
  expect((await host.leftovers()).volumes.sort()).toEqual(volumes.sort());
});

test("without the release's database, its volumes are found through the store", async ({ startHost }) => {
  const host = await startHost({}, (prepared) => {
    fromRelease(prepared);
    for (const suffix of ['', '-wal', '-shm']) rmSync(join(prepared.stateDir, `state.db${suffix}`), { force: true });
  });
  await host.open('bot', 'hibernated');
  const written = JSON.parse(readFileSync(join(host.stateDir, 'volumes.json'), 'utf8')).map(({ Name }) => Name);
  expect((await host.leftovers()).volumes.map((name) => written.includes(name))).toEqual([true, true]);
});
