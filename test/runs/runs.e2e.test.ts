import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect } from 'vitest';
import { sh, text } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { APP, commitAll, LIBRARY, openWith } from '../support/repositories.js';

const write = async (bot, more) => (await bot.run.start({ mode: 'write', ...more })).run;

test('eight write runs start at once, and none sees another', async ({ host }) => {
  const bot = await openWith(host);
  await sh(bot, 'echo staged >staged; git add staged; echo edited >version; echo new >untracked; rm test/control.js');
  await sh(bot, 'mkdir ignored; touch ignored/cache');
  const STATE = 'git status --porcelain; git rev-parse HEAD; cat version staged untracked';
  const shared = await sh(bot, STATE);

  const bots = [bot, await host.open('other')];
  const started = await Promise.all(
    Array.from({ length: 8 }, (_, index) => bots[index % 2].run.start({ mode: 'write' })),
  );
  const heads = await Promise.all(
    started.map(async ({ run: { runId, isolation, workspaceDir }, workspace }, index) => {
      expect([isolation, workspace.defaultCwd]).toEqual(['isolated', `${workspaceDir}/app`]);
      expect(await sh(bot, STATE, { runId })).toBe(shared);
      await bot.file.write({ runId, path: `only-${index}`, text: '' });
      await sh(bot, `echo ${index} >version`, { runId });
      return commitAll(bot, { runId });
    }),
  );
  for (const [index, { run }] of started.entries()) {
    const seen = await sh(bot, 'ls only-*; cat version; git branch --show-current; git rev-parse HEAD', {
      runId: run.runId,
    });
    expect(seen.split('\n')).toEqual([`only-${index}`, `${index}`, `computerd/run/${run.runId}`, heads[index]]);
  }
  expect(await sh(bot, STATE)).toBe(shared);
  await sh(bot, 'git fsck --strict');
});

test('a read run shares the workspace, and a write run has a worktree of each repository', async ({ host }) => {
  const bot = await openWith(host, { repositories: [{ url: APP }, { url: LIBRARY }] });
  await sh(bot, 'git init -q "un born"; echo draft >"un born/draft"; mkdir plain; ln -s app link');
  const read = await bot.run.start({ mode: 'read' });
  expect(read).toMatchObject({
    run: { isolation: 'shared', workspaceDir: '/workspace', status: 'active' },
    workspace: { workspaceRoot: '/workspace', defaultCwd: '/workspace' },
  });
  const { runId, workspaceDir } = await write(bot);
  expect((await sh(bot, 'pwd; ls; cat */version */draft', { runId })).split('\n')).toEqual([
    ...[workspaceDir, 'app', 'library', 'un born'],
    ...['main', 'library', 'draft'],
  ]);
  expect(await bot.process.launch({ runId, processId: 'p', command: 'pwd' })).toMatchObject({ cwd: workspaceDir });
});

test("a run's boundary holds for cwd and for writes, also through links", async ({ bot }) => {
  const { runId, workspaceDir } = await write(bot);
  expect(await sh(bot, 'pwd; ls -A', { runId })).toBe(workspaceDir);
  await sh(bot, 'mkdir in "$PWD-twin"; ln -s in near; ln -s /tmp out; ln -s /tmp/new dangling; ln -s ../out in/hop', {
    runId,
  });
  const OUTSIDE = { code: 'invalid-request', reason: 'outside_run' };
  for (const cwd of ['..', '/tmp', 'out', 'in/hop', `${workspaceDir}-twin`]) {
    expect(await failure(bot.exec.run({ runId, cwd, command: 'true' })), cwd).toMatchObject(OUTSIDE);
    expect(await failure(bot.process.launch({ runId, cwd, processId: 'p', command: 'true' })), cwd).toMatchObject(
      OUTSIDE,
    );
  }
  for (const path of ['../new', '/tmp/new', 'out/new', 'out/new/deep', 'dangling', 'in/hop/new'])
    expect(await failure(bot.file.write({ runId, path, text: 'x' })), path).toMatchObject(OUTSIDE);
  await sh(bot, 'test ! -e /tmp/new; test ! -e /workspace/.runs/new');

  await bot.file.write({ runId, path: 'near/deep/file', text: 'inside' });
  expect(await sh(bot, 'cat deep/file; cd /tmp; pwd', { runId, cwd: 'near' })).toBe('inside/tmp');
  expect(text((await bot.file.read({ runId, path: 'in/deep/file' })).bytes)).toBe('inside');
});

test('the first finish wins, and the files stay until they are pruned', async ({ host }) => {
  const bot = await openWith(host);
  const [{ runId, workspaceDir }, idle] = [await write(bot), await write(bot)];
  await sh(bot, 'echo work >work', { runId });
  const commit = await commitAll(bot, { runId });
  await sh(bot, 'echo modified >version; echo untracked >new; mkdir closed; touch closed/file; chmod 0 closed', {
    runId,
  });
  expect(await failure(bot.run.prune({ runId }))).toMatchObject({ code: 'conflict' });

  const first = await bot.run.finish({ runId, outcome: 'failed', reason: 'first' });
  expect(first).toMatchObject({ replayed: false, run: { status: 'failed', reason: 'first' } });
  expect(await bot.run.finish({ runId, outcome: 'failed', reason: 'second' })).toEqual({ ...first, replayed: true });
  for (const call of [
    () => bot.run.finish({ runId }),
    () => bot.exec.run({ runId, command: 'true' }),
    () => bot.process.launch({ runId, processId: 'p', command: 'true' }),
    () => bot.file.write({ runId, path: 'late', text: '' }),
  ])
    expect(await failure(call()), String(call)).toMatchObject({ code: 'conflict', reason: 'run_finished' });
  await bot.computer.hibernate();
  expect(await sh(bot, 'cat version new', { cwd: `${workspaceDir}/app` })).toBe('modified\nuntracked');

  expect((await bot.run.finish({ runId: idle.runId })).run.status).toBe('finished');
  for (const id of [runId, idle.runId, runId]) await bot.run.prune({ runId: id });
  expect(await sh(bot, 'ls /workspace/.runs; git worktree list | wc -l')).toBe('1');
  expect(await sh(bot, "git for-each-ref --format='%(refname) %(objectname)' | grep computerd")).toBe(
    `refs/heads/computerd/run/${runId} ${commit}`,
  );
});

test('receipts and lists are read without waking anything, also after a crash', async ({ host }) => {
  await openWith(host);
  const { id: tokenId, token } = await host.client.token.create(host.ids);
  const bot = await host.connect({ token }).open(host.ids);
  const { runId, workspaceDir } = await write(bot, { label: 'Fix the sum' });
  const headSha = await sh(bot, 'git rev-parse HEAD', { runId });
  await sh(bot, 'echo printed-by-the-run', { runId });
  await host.client.computer.rebind({ userId: host.userId });
  await bot.run.finish({ runId, outcome: 'cancelled', reason: 'Enough' });
  for (let count = 0; count < 21; count++) await bot.run.start({ mode: 'read' });
  await host.client.computer.hibernate({ userId: host.userId });
  await host.crashAndRestart();

  const receipt = await bot.run.receipt({ runId });
  expect(receipt).toMatchObject({
    ...{ label: 'Fix the sum', mode: 'write', isolation: 'isolated', workspaceDir },
    ...{ status: 'cancelled', outcome: 'cancelled', reason: 'Enough' },
    actor: { botId: 'bot', tokenId },
    computerId: (await bot.computer.get()).computerId,
    attachmentId: bot.opened.attachmentId,
    workspaceRef: `computerd/run/${runId}`,
    baseSnapshot: [{ name: 'app', headSha, snapshotSha: expect.stringMatching(/^[0-9a-f]{40}$/) }],
    durationMs: Date.parse(receipt.finishedAt) - Date.parse(receipt.startedAt),
    events: [{ type: 'started' }, { type: 'rebound' }, { type: 'cancelled' }],
  });
  expect(JSON.stringify(receipt)).not.toContain('printed-by-the-run');
  expect((await bot.run.list()).runs).toHaveLength(20);
  expect((await bot.run.list({ status: 'active', limit: 100 })).runs).toHaveLength(21);
  expect((await bot.run.list({ status: 'cancelled' })).runs).toMatchObject([{ runId }]);
  expect((await bot.computer.get({ limit: 3 })).runs).toHaveLength(3);
  expect(await host.containers()).toEqual([]);

  await host.client.computer.destroy({ userId: host.userId });
  expect(await bot.run.list({ status: 'active' })).toEqual({ runs: [] });
  expect(await bot.run.receipt({ runId })).toEqual(receipt);
});

test('what is too long, or unknown, is refused', async ({ host, bot }) => {
  const { runId } = await write(bot, { label: 'l'.repeat(120) });
  for (const call of [
    () => write(bot, { label: 'l'.repeat(121) }),
    () => bot.run.finish({ runId, reason: 'r'.repeat(501) }),
    () => bot.run.finish({ runId, outcome: 'active' }),
    () => bot.run.list({ limit: 101 }),
    () => bot.computer.get({ limit: 101 }),
  ])
    expect(await failure(call()), String(call)).toMatchObject({ code: 'invalid-request' });
  expect(await failure(host.client.run.finish({ userId: 'other', runId }))).toMatchObject({ code: 'not-found' });
  expect(await failure(bot.exec.run({ runId: '../..', command: 'true' }))).toMatchObject({ code: 'not-found' });
  expect((await bot.run.finish({ runId, reason: 'r'.repeat(500) })).replayed).toBe(false);
});

test('a run that cannot start leaves nothing behind', async ({ host }) => {
  const bot = await openWith(host, { repositories: [{ url: APP }, { url: LIBRARY }] });
  await sh(bot, 'touch library/closed; chmod 0 library/closed');
  expect((await failure(write(bot))).message).toContain('closed');
  expect(
    await sh(bot, 'ls .runs; git -C app worktree list | wc -l; git -C app for-each-ref | grep computerd || true'),
  ).toBe('1');
  expect(await bot.run.list()).toEqual({ runs: [] });
});

test('a second worktree and a nested repository are no obstacle', async ({ host }) => {
  const bot = await openWith(host);
  await sh(bot, 'git worktree add -q ../second next; git init -q nested; touch nested/file');
  const { runId } = await write(bot);
  expect(await sh(bot, 'cat */version; test ! -e app/nested', { runId })).toBe('main\nnext');
  await bot.run.finish({ runId });
  await bot.run.prune({ runId });
  expect(await sh(bot, 'git worktree list | wc -l; git for-each-ref | grep computerd || true')).toBe('2');
});

test('the newest 1,000 runs that have ended are kept, and every active one', async ({ host, bot }) => {
  const start = async () => (await bot.run.start({ mode: 'read' })).run.runId;
  const [active, oldest, next] = [await start(), await start(), await start()];
  for (const runId of [oldest, next]) await bot.run.finish({ runId, outcome: 'finished' });
  const database = new DatabaseSync(join(host.stateDir, 'state.db'));
  const copy = 'INSERT INTO history SELECT computer_id, kind, ?, record FROM history WHERE key = ?';
  database.exec('BEGIN');
  for (let index = 0; index < 999; index++) database.prepare(copy).run(`"${index}"`, JSON.stringify(next));
  database.exec('COMMIT');
  database.close();
  await start();
  expect(await failure(bot.run.receipt({ runId: oldest }))).toMatchObject({ code: 'not-found' });
  for (const runId of [active, next]) expect(await bot.run.receipt({ runId })).toMatchObject({ runId });
});
