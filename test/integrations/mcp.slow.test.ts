import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { connect, overHttp } from '../support/mcp.js';

test('a long call is said to be still going before a client gives up, and can be awaited or cancelled', async ({
  host,
  bot,
}) => {
  const { use } = await connect(overHttp(host));
  const patience = { timeout: 50_000 };
  const [finishing, endless, help] = await Promise.all([
    use('exec', { command: 'until [ -e go ]; do sleep 0.1; done; echo done' }, patience),
    use('exec', { command: 'exec tail -f /dev/null' }, patience),
    use('ask_human', { reason: 'A code.' }, patience),
  ]);
  expect([finishing.stillGoing, endless.stillGoing, help.outcome]).toEqual([true, true, 'pending']);
  await sh(bot, 'touch go');
  const later = await connect(overHttp(host), '2026-07-28');
  expect((await later.use('wait', { callId: finishing.callId })).stdout).toBe('done\n');
  expect(await later.refusal('wait', { callId: endless.callId, cancel: true })).toContain('aborted');
  await expect.poll(() => sh(bot, 'pgrep -cx tail || true')).toBe('0');
  expect(await later.refusal('wait', { callId: 'none' })).toContain('no such call');
});
