import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { filesOf } from '../support/workspace.js';

test("an operator's layout adds kinds and single roots", async ({ startHost }) => {
  const layout = [
    { kind: 'reports', scope: 'bot', mount: 'reports/{bot}' },
    { kind: 'package-declared', rootId: 'rules', scope: 'user', mount: 'rules/{package}', access: 'read-only' },
  ];
  const host = await startHost({ workspace: { layout } });
  const bot = await host.open();
  const declared = (rootId) => ({ kind: 'package-declared', packageId: '@Acme/Tools', rootId });
  await filesOf(host.client, { root: declared('rules') }).put('a', 'rule');
  await bot.sync.reconcile({ root: declared('data') });
  await sh(bot, 'cd; echo 1 >$(echo reports/*)/a; echo 2 >agent-data/packages/acme-tools/data/a');
  expect(await sh(bot, 'stat -c %a ~/rules/acme-tools/a')).toBe('444');
  await bot.computer.hibernate();
  const texts = () =>
    Promise.all([{ kind: 'reports' }, declared('data')].map((root) => filesOf(host.client, { root }).text('a')));
  expect(await texts()).toEqual(['1\n', '2\n']);

  // Files of a kind that the layout has lost are out of reach, but neither collected nor forgotten.
  await host.stop();
  await host.start({});
  expect(await failure(texts())).toMatchObject({ code: 'capability-unavailable' });
  expect(await host.client.store.collect({ userId: 'user' })).toEqual({ expiredVersions: 0, deletedBlobs: 0 });
  await host.stop();
  await host.start({ workspace: { layout: [{ ...layout[0], mount: 'moved/{bot}' }] } });
  expect(await sh(bot, 'cat ~/moved/*/a')).toBe('1');
});
