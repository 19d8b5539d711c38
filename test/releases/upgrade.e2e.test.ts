// `0.1.0.tar.gz` is a state directory that the release itself wrote, through `write.mjs`.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect } from 'vitest';
import { computerIdOf } from '../../dist/src/computers/ids.js';
import { sh, stored } from '../support/computer.js';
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
