// Files that belong together. Each state that the store has held is brought back and checked, not only the last.
import { expect } from 'vitest';
import { sh, stored } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { filesOf, root } from '../support/workspace.js';
import * as writers from '../support/writers.js';

const { GIT, commit } = writers;
const STATES = 5;

/** Syncs while the writers run, and then puts each state that the store had into a directory `/tmp/states/N`. */
async function replayStates(host, bot, commands) {
  await bot.sync.reconcile();
  const files = filesOf(host.client);
  const versions = new Map();
  const entryOf = ({ generationId }) => Number.parseInt(generationId, 10);
  const paths = new Set(await files.paths({ directories: true }));
  const first = entryOf(await files.put('start', ''));
  const events = host.client.events.watch({ userId: host.userId });
  await events.next();
  for (const [index, command] of commands.entries()) await bot.process.launch({ processId: `w${index}`, command });
  for (let round = 0; round < STATES; round++) {
    await sh(bot, 'sleep 0.3');
    // Writers that never rest, and `git gc` above all, can leave one sync `busy`. The next one gets through.
    await expect.poll(() => bot.sync.reconcile()).toMatchObject({ status: 'ok' });
  }
  expect((await bot.process.list()).processes.filter(({ status }) => status !== 'running')).toEqual([]);
  await writers.loseVolumes(host);
  await files.put('end', '');
  for await (const { entries = [] } of events) {
    if (entries[0]?.path === 'end') break;
    for (const { path } of entries) paths.add(path);
  }

  for (const path of paths)
    for (const version of (await files.history({ path })).entries)
      versions.set(version.generationId, { ...version, path });
  const entries = [...new Set([...versions.values()].map(entryOf))].sort((a, b) => a - b);
  await sh(bot, 'mkdir -p /tmp/states/now /tmp/bytes');
  const script = ['set -e; cd /tmp/states/now'];
  for (const entry of entries) {
    const own = [...versions.values()].filter((version) => entryOf(version) === entry);
    for (const { path, generationId, type } of own) {
      if (type === 'file') {
        const { bytes } = await files.read({ generationId });
        await bot.file.write({ path: `/tmp/bytes/${generationId}`, bytes });
        script.push(`install -D /tmp/bytes/${generationId} ${path}`);
      } else script.push(`${type === 'directory' ? 'mkdir -p' : 'rm -rf'} ${path}`);
    }
    if (entry > first) script.push(`cp -a . ../${entry}`);
  }
  await sh(bot, 'bash', { stdin: script.join('\n') });
  return entries.filter((entry) => entry > first).map((entry) => `/tmp/states/${entry}`);
}

async function toolsBot(sharedHost) {
  const host = await sharedHost();
  return { host, bot: await host.client.open({ ...host.ids, startDesktop: false }) };
}

const ONE_SHOT = `while :; do sqlite3 -bail data.db "BEGIN; INSERT INTO log VALUES ($(date +%s%3N));
  UPDATE accounts SET amount = amount + 1 WHERE rowid % 50 = 1;
  UPDATE accounts SET amount = amount - 1 WHERE rowid % 50 = 2; COMMIT" || exit; done`;

test.for([
  ['WAL', 'one process', writers.sqliteWriter('data.db', ':')],
  ['DELETE', 'one process', writers.sqliteWriter('data.db', ':')],
  ['WAL', 'a new process each time', ONE_SHOT],
  ['DELETE', 'a new process each time', ONE_SHOT],
])('every stored state of a database in %s mode is sound, written by %s', async ([mode, , writer], { sharedHost }) => {
  const { host, bot } = await toolsBot(sharedHost);
  await sh(bot, writers.newDatabase('data.db', mode));
  const times = new Set();
  for (const cwd of await replayStates(host, bot, [writer])) {
    const [integrity, sum, time] = (await sh(bot, writers.sqliteCheck('data.db'), { cwd })).split('\n');
    expect([integrity, sum]).toEqual(['ok', '0']);
    times.add(time);
  }
  expect(times.size).toBeGreaterThan(2);
});

test('every stored state of a repository, its worktree, its submodule and a bare one is sound', async ({
  sharedHost,
}) => {
  const { host, bot } = await toolsBot(sharedHost);
  await sh(
    bot,
    `set -e; ${GIT} init -q --template= /tmp/library; ${commit('/tmp/library')}
    ${GIT} init -q --template= repo; ${commit('repo')}; git -C repo worktree add -q ../tree
    git -C repo -c protocol.file.allow=always submodule -q add /tmp/library sub; git clone -q --template= --bare repo bare`,
  );
  const work = `set -e; while :; do ${['repo', 'tree', 'repo/sub'].map(commit).join('; ')}
    git -C repo push -q ../bare main; for one in repo repo/sub bare; do git -C $one gc -q; done; done`;
  const states = await replayStates(host, bot, [work]);
  const check = `set -e; for one in repo/.git repo/.git/worktrees/tree repo/.git/modules/sub bare; do
    git --git-dir=$one --work-tree=. fsck --full --no-dangling >&2; done; find . -name '*.lock'; git -C bare rev-parse main`;
  const heads = new Set();
  for (const cwd of states) heads.add(await sh(bot, check, { cwd }));
  for (const head of heads) expect(head).toMatch(/^\w{40}$/);
  expect(heads.size).toBeGreaterThan(1);
  for (const tree of ['repo', 'tree', 'repo/sub']) await sh(bot, writers.gitCheck(tree));
});

const PAIR = `import mmap, os
files = [open(name, 'r+b') for name in ('a/first', 'b/second')]
mapped = mmap.mmap(files[1].fileno(), 0)
for count in range(1, 10**9):
  os.pwrite(files[0].fileno(), b'%09d' % count, 0)
  mapped[:9] = b'%09d' % count`;

const SEGMENTS = `import fcntl, os, time
lock, log = open('store/lock', 'w'), open('store/log', 'a')
fcntl.flock(lock, fcntl.LOCK_EX)
for count in range(1, 10**9):
  with open(f'store/{count}', 'w') as segment: segment.write('data')
  with open('store/new', 'w') as new: new.write(str(count))
  os.rename('store/new', 'store/current'); os.remove(f'store/{count - 1}'); time.sleep(0.002)`;

test('files that one process has open or mapped are stored as they were at one instant', async ({ sharedHost }) => {
  const { host, bot } = await toolsBot(sharedHost);
  await sh(bot, 'mkdir a b; printf %09d 0 | tee a/first >b/second');
  await bot.file.write({ path: '/tmp/pair.py', text: PAIR });
  const counts = new Set();
  for (const cwd of await replayStates(host, bot, ['python3 /tmp/pair.py'])) {
    const [first, second] = (await sh(bot, 'cat a/first; echo; cat b/second', { cwd })).split('\n').map(Number);
    expect([0, 1]).toContain(first - second);
    counts.add(first);
  }
  expect(counts.size).toBeGreaterThan(2);
});

test('so is a directory that a process has locked, with the files that it has closed', async ({ sharedHost }) => {
  const { host, bot } = await toolsBot(sharedHost);
  await sh(bot, 'mkdir store; cd store; touch lock log; printf data >0; printf 0 >current');
  await bot.file.write({ path: '/tmp/segments.py', text: SEGMENTS });
  const states = await replayStates(host, bot, ['python3 /tmp/segments.py']);
  for (const cwd of states) expect(await sh(bot, 'cat store/$(cat store/current)', { cwd })).toBe('data');
  expect(states.length).toBeGreaterThan(2);
});

test('a group keeps its old state while one member cannot be stored', async ({ sharedHost }) => {
  const { bot } = await toolsBot(sharedHost);
  await sh(bot, `${GIT} init -q repo; ${commit('repo')}`);
  await bot.sync.reconcile();
  const before = await stored(bot, 'repo/.git/refs/heads/main');
  await sh(bot, `truncate -s 900G repo/.git/huge; ${commit('repo')}; git -C repo gc -q; echo 1 >other`);
  expect(await bot.sync.reconcile()).toMatchObject({ failures: 1 });
  const paths = ['repo/.git/refs/heads/main', 'repo/.git/packed-refs', 'other'];
  expect(await Promise.all(paths.map((path) => stored(bot, path)))).toEqual([before, 'not-found', '1\n']);
  await sh(bot, 'rm repo/.git/huge');
  await expect.poll(() => stored(bot, 'repo/.git/refs/heads/main')).toBe('not-found');
  expect(await stored(bot, 'repo/.git/packed-refs')).toContain(await sh(bot, 'git -C repo rev-parse HEAD'));
  await expect.poll(() => sh(bot, 'ls -A ~/.computerd/staging')).toBe('');
});

test("a lock of git's is not restored, even if it was stored", async ({ sharedHost }) => {
  const { host, bot } = await toolsBot(sharedHost);
  await sh(bot, `${GIT} init -q repo; ${commit('repo')}; touch repo/.git/index.lock repo/yarn.lock`);
  await bot.computer.destroy();
  await filesOf(host.client).put('repo/.git/refs/heads/main.lock', '');
  expect(await sh(bot, "find . -name '*.lock'")).toBe('./repo/yarn.lock');
  await sh(bot, writers.gitCheck('repo'));
  expect(await bot.workspace.stat({ root, path: 'repo/.git/refs/heads/main.lock' })).toMatchObject({
    status: 'not-found',
  });
});

const TERMINAL = `import os, pty, sys
pid, terminal = pty.fork()
if pid == 0: os.execvp('bash', ['bash', '--norc', '-i'])
os.write(terminal, b'sleep 999 &\\nkill -STOP $!; echo $! >/tmp/stopped; bash /tmp/writer.sh\\n')
with open('/tmp/screen', 'wb', 0) as screen:
  while True: screen.write(os.read(terminal, 4096))`;

test("pausing a writer does not stop its job in a shell's eyes, nor continue a stopped one", async ({ sharedHost }) => {
  const { bot } = await toolsBot(sharedHost);
  await sh(bot, writers.newDatabase('data.db', 'WAL'));
  await bot.file.write({ path: '/tmp/writer.sh', text: `trap 'echo >>/tmp/continued' CONT; ${ONE_SHOT}` });
  await bot.process.launch({ processId: 'terminal', command: 'python3 -c "$CODE"', env: { CODE: TERMINAL } });
  const pauses = async () => {
    await bot.sync.reconcile();
    return Number(await sh(bot, 'cat /tmp/continued | wc -l'));
  };
  await expect.poll(pauses).toBeGreaterThan(10);
  expect(await sh(bot, 'cat /tmp/screen')).not.toMatch(/Stopped.*writer/);
  expect(await sh(bot, 'ps -o state= $(cat /tmp/stopped)')).toBe('T');
});

test("pausing a person's writer does not continue what their takeover has suspended", async ({ sharedHost }) => {
  const { bot } = await toolsBot(sharedHost);
  await sh(bot, writers.newDatabase('data.db', 'WAL'));
  const { pid } = await bot.process.launch({ processId: 'bots', command: 'exec sleep 999 3>>data.db' });
  const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human', suspendProcesses: true });
  const command = `trap 'echo >>/tmp/continued' CONT; ${ONE_SHOT}`;
  await bot.process.launch({ processId: 'persons', command, leaseId });
  const pauses = async () => {
    await bot.sync.reconcile();
    return Number(await sh(bot, 'cat /tmp/continued | wc -l', { leaseId }));
  };
  await expect.poll(pauses).toBeGreaterThan(3);
  expect(await sh(bot, `ps -o state= ${pid}`, { leaseId })).toBe('T');
  await bot.control.release({ leaseId });
  await expect.poll(() => sh(bot, `ps -o state= ${pid}`)).toBe('S');
});
