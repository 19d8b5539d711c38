import { readdirSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { sh, stateOf, stored } from '../support/computer.js';
import { docker, imageWith, removeAll } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { storeBytes } from '../support/store.js';
import { withKeyOf } from '../support/workspace.js';

const cwd = '/workspace';
const OFTEN = { checkpoints: { intervalMs: 1000 } };

const listOf = async (bot) => (await bot.checkpoint.list()).checkpoints;
const newestOf = async (bot) => (await listOf(bot))[0]?.checkpointId;
const guestReadBytes = async (bot) => Number(await sh(bot, "sed -n 's/^rchar: //p' /proc/$(pgrep computerd-guest)/io"));

test('lost volumes come back from the hibernation, and an unchanged Computer stores nothing', async ({ startHost }) => {
  const host = await startHost();
  const bot = await host.open();
  await sh(bot, 'head -c 64M /dev/urandom >large; git config --global user.name Ada', { cwd });
  await bot.process.launch({
    processId: 'editor',
    command: "trap 'echo saved >file; exit' TERM; touch /tmp/up; sleep 300 & wait",
    cwd,
  });
  await sh(bot, 'until [ -e /tmp/up ]; do sleep 0.02; done');
  await bot.computer.hibernate();
  const made = await listOf(bot);
  expect(made[0]).toMatchObject({ reason: 'automatic' });

  await host.open();
  await bot.computer.hibernate();
  expect(await listOf(bot)).toEqual(made);
  const readBefore = await guestReadBytes(bot);
  expect(await bot.checkpoint.create()).toMatchObject({ storedBytes: 0 });
  expect((await guestReadBytes(bot)) - readBefore).toBeLessThan(2 ** 24);

  await removeAll(host.instanceId);
  await expect.poll(() => stateOf(bot)).toBe('lost');
  expect(await sh(bot, 'cat file; git config user.name; stat -c %s large', { cwd })).toBe(`saved\nAda\n${2 ** 26}`);
  expect((await bot.computer.get()).lineage[0]).toMatchObject({ reason: 'restored' });

  for (const round of [1, 2, 3]) await sh(bot, `echo ${round} >file`, { cwd }).then(() => bot.computer.hibernate());
  expect((await listOf(bot)).filter(({ reason }) => reason === 'automatic')).toHaveLength(3);
  const { volumes } = await host.leftovers();
  await docker.getVolume(volumes.find((name) => name.endsWith('workspace'))).remove();
  expect(await sh(bot, 'cat file', { cwd })).toBe('3');
});

test('what a restore has replaced does not come back with the volumes', async ({ startHost }) => {
  const host = await startHost();
  const bot = await host.open();
  await sh(bot, 'echo old >file', { cwd });
  const { checkpointId } = await bot.checkpoint.create();
  await sh(bot, 'echo replaced >file', { cwd });
  await bot.checkpoint.restore({ checkpointId });
  await removeAll(host.instanceId);
  await expect.poll(() => stateOf(bot)).toBe('lost');
  expect(await sh(bot, 'cat file', { cwd })).toBe('old');
});

test('a daemon with only the store and the key has the files, unless they were destroyed', async ({ startHost }) => {
  const first = await startHost();
  const config = { store: { path: `${first.stateDir}/store` } };
  await sh(await first.open(), 'echo kept >/workspace/file; mkdir .venv; echo too >.venv/file');
  await sh(await first.open('bot', 'gone'), 'echo destroyed >/workspace/file');
  await first.client.computer.hibernate({ userId: 'gone' });
  const { backendGeneration } = await first.client.computer.get({ userId: 'gone' });
  const { stdout } = await first.cli(['destroy', 'gone']);
  expect(await first.client.computer.get({ userId: 'gone' })).toMatchObject({ backendGeneration });
  await first.stop();

  const second = await startHost(config, withKeyOf(first));
  expect(await sh(await second.open(), 'cat /workspace/file .venv/file')).toBe('kept\ntoo');
  const gone = await second.open('bot', 'gone');
  expect(await sh(gone, 'ls -A', { cwd })).toBe('');
  for (const round of [1, 2, 3]) await sh(gone, `touch ${round}`, { cwd }).then(() => gone.computer.hibernate());
  await gone.checkpoint.restore({ checkpointId: /ck-\w+/.exec(stdout)[0] });
  expect(await sh(gone, 'cat *', { cwd })).toBe('destroyed');
});

test('a Computer that returns to a daemon goes on from its newest files', async ({ startHost }) => {
  const first = await startHost();
  const second = await startHost({ store: { path: `${first.stateDir}/store` } }, withKeyOf(first));
  for (const [host, word] of [
    [first, 'one'],
    [second, 'two'],
    [first, 'three'],
  ]) {
    await host.client.computer.assign({ userId: 'user' });
    await sh(await host.open(), `echo ${word} >>file`, { cwd });
    await host.client.computer.hibernate({ userId: 'user' });
  }
  expect(await sh(await first.open(), 'xargs <file', { cwd })).toBe('one two three');
});

test('periodic checkpoints hold one moment of a busy Computer', async ({ startHost }) => {
  const image = await imageWith('computerd-test-tools', defaultImage(), 'python3-minimal sqlite3 libpython3-stdlib');
  const host = await startHost({ ...OFTEN, computer: { image } });
  const bot = await host.open();
  // A transfer between two accounts, and then a round of files in directories that take turns to change.
  const writer = `import itertools, os, sqlite3, time
db = sqlite3.connect('bank.db')
db.executescript('pragma journal_mode=wal; create table a(id integer primary key, n, pad)')
db.executemany('insert into a values (?, 0, randomblob(2000))', [(n,) for n in range(2000)])
for n in itertools.count(1):
    db.execute('update a set n = n + 1, pad = randomblob(2000) where id = ?', (n % 2000,))
    db.execute('update a set n = n - 1 where id = ?', (n * 7 % 2000,))
    db.commit()
    os.makedirs(f'rounds/{n // 5 % 40}', exist_ok=True)
    with open(f'rounds/{n // 5 % 40}/log', 'a') as log: print(n, file=log)
    time.sleep(0.002)`;
  await bot.process.launch({ processId: 'writer', command: 'python3 -c "$WRITER"', env: { WRITER: writer }, cwd });
  await sh(bot, 'until [ -e rounds/39 ]; do sleep 0.02; done', { cwd });
  const seen = new Set();
  await expect.poll(async () => seen.add(await newestOf(bot)).size, { timeout: 60_000 }).toBeGreaterThan(4);
  expect(await bot.computer.get()).not.toHaveProperty('checkpointFailure');

  await removeAll(host.instanceId);
  await expect.poll(() => stateOf(bot)).toBe('lost');
  const check = `import glob, sqlite3
db = sqlite3.connect('bank.db')
rounds = sorted(int(line) for path in glob.glob('rounds/*/log') for line in open(path))
print(*db.execute('pragma integrity_check').fetchone(), *db.execute('select sum(n), count(*) from a').fetchone())
print(len(rounds) > 190, rounds == list(range(1, len(rounds) + 1)))`;
  expect(await sh(bot, 'python3 -', { stdin: check, cwd })).toBe('ok 0 2000\nTrue True');
});

test('an idle Computer is checkpointed before its pause, and is not kept awake', async ({ startHost }) => {
  const host = await startHost({ idle: { pauseAfterMs: 1000 } });
  const bot = await host.open();
  await sh(bot, 'echo kept >file', { cwd });
  await expect.poll(() => stateOf(bot)).toBe('paused');
  await removeAll(host.instanceId);
  expect(await sh(bot, 'cat file', { cwd })).toBe('kept');

  await host.stop();
  await host.start({ ...OFTEN, idle: { pauseAfterMs: 4000, hibernateAfterMs: 8000 } });
  await expect.poll(() => stateOf(bot)).toBe('paused');
  const [made, bytes] = [await listOf(bot), storeBytes(host)];
  await expect.poll(() => stateOf(bot)).toBe('hibernated');
  expect([await listOf(bot), storeBytes(host)]).toEqual([made, bytes]);
});

test('a failing checkpoint is shown, and stops only a destroy without force', async ({ startHost }) => {
  const host = await startHost({ ...OFTEN, workspace: { quotaBytes: 2 ** 20 } });
  const bot = await host.open();
  await sh(bot, 'head -c 2M /dev/urandom >large', { cwd });
  await expect.poll(() => host.warnings()).toContain('checkpoint-failing');
  expect((await bot.computer.get()).checkpointFailure).toContain('would take more');
  expect(await failure(bot.computer.destroy())).toMatchObject({ reason: 'checkpoint_failed' });
  expect(await bot.computer.get()).toMatchObject({ state: 'running', backendGeneration: 1 });
  expect(await bot.computer.hibernate()).toEqual({ state: 'hibernated' });
  expect(await failure(bot.computer.destroy())).toMatchObject({ reason: 'checkpoint_failed' });

  await sh(bot, 'mv large /tmp', { cwd });
  await expect.poll(() => host.warnings()).toEqual([]);
  await sh(bot, 'mv /tmp/large .', { cwd });
  expect(await bot.computer.destroy({ force: true })).toEqual({ state: 'destroyed' });
});

test('a guest that is killed while it reads a locked directory leaves its mode as it was', async ({ bot }) => {
  await sh(bot, 'mkdir shut; (cd shut; seq 3000 | xargs touch); chmod 0 shut', { cwd });
  // The guest is stopped again and again, until it is caught with the directory unlocked.
  const killer = `guest=$(pgrep computerd-guest); touch /tmp/up
    while true; do
      kill -STOP $guest; until grep -q 'State:.T' /proc/$guest/status; do :; done
      if [ -r shut ]; then kill -KILL $guest; exit; fi
      kill -CONT $guest; sleep 0.01
    done`;
  await bot.process.launch({ processId: 'killer', command: killer, cwd });
  await sh(bot, 'until [ -e /tmp/up ]; do sleep 0.02; done');
  await failure(bot.computer.hibernate());
  expect((await bot.computer.get()).lastLoss).toBeDefined();
  expect(await sh(bot, 'stat -c %a shut', { cwd })).toBe('0');
});

test('a destroy stores what is on volumes that the database has forgotten', async ({ startHost }) => {
  const host = await startHost({ sync: { watch: false } });
  const bot = await host.open();
  await bot.workspace.write({ root: { kind: 'bot-files' }, path: 'earlier', text: '' });
  await sh(bot, 'echo durable >file; echo other >/workspace/file');
  await host.stop('SIGKILL');
  for (const name of readdirSync(host.stateDir)) if (name.startsWith('state.')) rmSync(`${host.stateDir}/${name}`);
  await host.start();
  const { checkpointId } = await host.client.computer.destroy({ userId: 'user' });
  const next = await host.open();
  expect(await stored(next, 'file')).toBe('durable\n');
  await next.checkpoint.restore({ checkpointId });
  expect(await sh(next, 'cat file', { cwd })).toBe('other');
});
