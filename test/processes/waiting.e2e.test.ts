// Following a background process, and having it started again.
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';

const processId = 'job';
const step = (name) => `until [ -e /tmp/${name} ]; do sleep 0.02; done`;

test('wait returns on a pattern, on the timeout and on the exit, and `since` gives only new output', async ({
  bot,
}) => {
  const command = `printf 'one\\nready on 80\\n\\346'; ${step('a')}; printf '\\227\\245 two\\n'; ${step('b')}; echo three; exit 4`;
  await bot.process.launch({ processId, command });
  const first = await bot.process.wait({ processId, pattern: '^ready on \\d+$' });
  expect(first).toMatchObject({ matched: true, timedOut: false, status: 'running', logTail: 'one\nready on 80\n' });
  const since = first.cursor;
  expect(await bot.process.wait({ processId, pattern: 'ready', since, timeoutMs: 100 })).toMatchObject({
    ...{ matched: false, timedOut: true, logTail: '', cursor: since },
  });
  const waiting = bot.process.wait({ processId, pattern: '日', since });
  await sh(bot, 'touch /tmp/a');
  const second = await waiting;
  expect(second).toMatchObject({ matched: true, logTail: '日 two\n' });
  await sh(bot, 'touch /tmp/b');
  const last = { status: 'exited', exitCode: 4, timedOut: false, logTail: 'three\n', skippedBytes: 0 };
  expect(await bot.process.wait({ processId, since: second.cursor })).toMatchObject(last);

  await bot.computer.hibernate();
  expect(await bot.process.wait({ processId, since: second.cursor })).toMatchObject(last);
  expect((await bot.computer.get()).state).toBe('hibernated');
  await bot.computer.open();
  expect(await bot.process.wait({ processId, pattern: '^three$' })).toMatchObject({ matched: true });
  await bot.process.launch({ processId, command: 'echo again' });
  expect((await bot.process.wait({ processId, since: second.cursor })).logTail).toBe('again\n');
  expect((await failure(bot.process.inspect({ processId, since: '12' }))).message).toContain('cursor');
});

test('a pattern is found in a flood, a cursor outlasts the cutting of the log, and a slow pattern is refused', async ({
  bot,
}) => {
  await bot.process.launch({
    processId,
    command: `echo start; ${step('a')}; seq 1500000; ${step('b')}; printf 'a%.0s' {1..60}`,
  });
  const { cursor } = await bot.process.wait({ processId, pattern: 'start' });
  const waiting = bot.process.wait({ processId, pattern: '^700000$', timeoutMs: 60_000 });
  await sh(bot, 'touch /tmp/a');
  expect((await waiting).matched).toBe(true);
  await bot.process.wait({ processId, pattern: '^1500000\n', timeoutMs: 60_000 });
  expect((await bot.process.wait({ processId, pattern: 'start', since: cursor, timeoutMs: 0 })).matched).toBe(false);
  const flooded = await bot.process.wait({
    processId,
    pattern: '^1500000\n',
    since: cursor,
    tailBytes: 8,
    timeoutMs: 60_000,
  });
  expect(flooded).toMatchObject({ logTail: '1500000\n', skippedBytes: Number(await sh(bot, 'seq 1499999 | wc -c')) });
  await sh(bot, 'touch /tmp/b');
  expect((await bot.process.wait({ processId, since: flooded.cursor })).logTail).toBe('a'.repeat(60));
  expect((await failure(bot.process.wait({ processId, since: flooded.cursor, pattern: '(a+)+b' }))).message).toContain(
    'too long',
  );
});

test('output arrives as it is printed, as plain text', async ({ bot }) => {
  await sh(bot, `cc -x c -o /tmp/c - <<<'int puts(const char *), pause(void); int main() { puts("c"); pause(); }'`);
  const commands = {
    python: `python -c 'import time; print("python"); time.sleep(300)' | cat`,
    perl: `perl -e 'print "perl\\n"; sleep 300'`,
    c: '/tmp/c',
    grep: '(echo grep; sleep 300) | grep --color=auto g',
    1: 'node -p 1; sleep 300',
  };
  for (const [name, command] of Object.entries(commands)) {
    await bot.process.launch({ processId: name, command });
    expect(await bot.process.wait({ processId: name, pattern: '\n' })).toMatchObject({
      logTail: `${name}\n`,
      alive: true,
    });
  }
});

test('with `restart` a process is started on each new backend, until it is stopped', async ({ host, bot }) => {
  const command = 'trap "exit 0" TERM; echo $WORD >>starts; wc -l <starts; sleep 300 & wait';
  await bot.process.launch({ processId, command, env: { WORD: 'secret-word' }, restart: true });
  const started = async (count) =>
    expect(await bot.process.wait({ processId, pattern: `^${count}$` })).toMatchObject({
      matched: true,
      alive: true,
      restart: true,
    });
  await started(1);
  await host.crashAndRestart();
  await started(1);
  await bot.computer.rebind();
  await started(2);
  await bot.computer.hibernate();
  expect(await bot.process.inspect({ processId })).toMatchObject({ alive: false, restart: true });
  await bot.computer.open();
  await started(3);
  expect(await sh(bot, 'uniq starts')).toBe('secret-word');

  expect((await bot.process.stop({ processId })).restart).toBeUndefined();
  await bot.computer.rebind();
  expect(await bot.process.wait({ processId })).toMatchObject({ status: 'exited' });
  expect(await sh(bot, 'wc -l <starts')).toBe('3');
});

test('a process that fails is started again after longer and longer pauses, and one that succeeds is not', async ({
  bot,
}) => {
  await bot.process.launch({
    processId,
    command: 'date +%s%3N >>/tmp/starts; [ $(wc -l </tmp/starts) = 3 ]',
    restart: true,
  });
  await expect.poll(() => bot.process.inspect({ processId })).toMatchObject({ exitCode: 0 });
  expect((await bot.process.inspect({ processId })).restart).toBeUndefined();
  const [first, second, third] = (await sh(bot, 'cat /tmp/starts')).split('\n');
  expect([second - first >= 1000, third - second >= 2000]).toEqual([true, true]);
});
