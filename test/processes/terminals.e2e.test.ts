import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { expect } from 'vitest';
import { sh, text } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { MAIN } from '../support/host.js';

async function open(bot, params) {
  const ids = { terminalId: params?.terminalId ?? 't' };
  await bot.terminal.open({ ...ids, env: { PROMPT_COMMAND: 'PS1="$ "' }, ...params });
  const call = (verb) => (more, options) => bot.terminal[verb]({ ...ids, ...more }, options);
  const terminal = Object.fromEntries(Object.keys(bot.terminal).map((verb) => [verb, call(verb)]));
  const until = async (pattern, more) => {
    const view = await terminal[more?.text || more?.keys ? 'write' : 'read']({ pattern, timeoutMs: 60_000, ...more });
    expect(view.matched, view.screen).toBe(true);
    return view;
  };
  if (!params?.command) await until('^\\$ ?$');
  return { ...terminal, until };
}

test('a REPL, a password prompt and a wrapped line read as they are shown', async ({ bot }) => {
  const terminal = await open(bot, { cols: 40, rows: 10 });
  await terminal.until('^>>>', { text: 'python -q\n' });
  expect(await terminal.write({ text: 'sum(range(30_000_000))\n', timeoutMs: 60_000 })).toMatchObject({
    screen: '$ python -q\n>>> sum(range(30_000_000))\n449999985000000\n>>>',
    ...{ cursor: { row: 3, col: 4 }, status: 'running', foreground: 'python', settled: true },
  });
  await terminal.until('^\\$ ?$', { keys: 'ctrl+d' });
  await terminal.until('^Password:', {
    text: 'clear; read -sp Password: word; echo; echo $(expr length $word) 日本$(printf %050d 7)\n',
  });
  const { screen } = await terminal.until('^7 日本0{49}7$', { text: 'hunter2\n' });
  expect(screen).toMatch(/^Password:\n7 日本0{34}\n0{15}7/);

  await terminal.until('^30$', { text: 'clear; seq 30\n' });
  expect((await terminal.read()).screen).toMatch(/^2[12]\n/);
  expect((await terminal.read({ scrollback: 100 })).screen).toMatch(/^1\n2\n/);
  expect(await terminal.write({ text: 'exit 3\n', pattern: 'never' })).toMatchObject({
    status: 'exited',
    exitCode: 3,
    matched: false,
  });
  expect(await failure(terminal.write({ text: 'x' }))).toMatchObject({ code: 'conflict' });
});

test('git rebase -i and top can be used with keys', async ({ bot }) => {
  await sh(bot, 'git init -q; for name in a b c; do touch $name; git add $name; git commit -qm $name; done');
  const terminal = await open(bot);
  await terminal.until('^pick \\w+ c', { text: 'git rebase -i HEAD~2\n' });
  await terminal.until('Save modified', { keys: ['Down', 'ctrl+k', 'ctrl+x'] });
  await terminal.until('Successfully rebased', { keys: ['y', 'Enter'] });
  expect(await sh(bot, 'git log --format=%s | xargs')).toBe('b a');
  expect((await terminal.until('PID USER[^]*box', { text: 'top\n' })).foreground).toBe('top');
  await terminal.until('^\\$ ?$', { keys: 'ctrl+c' });
  await terminal.resize({ cols: 50, rows: 12 });
  await terminal.until('^12 50$', { text: 'stty size\n' });
  expect((await failure(terminal.write({ keys: 'super+x' }))).message).toMatch(/^keys: .*super\+x/);
  expect((await failure(terminal.read({ pattern: '(' }))).message).toContain('regular expression');
});

test('a terminal outlives the daemon, can be joined, and ends with all that it started', async ({ host, bot }) => {
  const terminal = await open(bot);
  await terminal.until('^kept', { text: 'word=kept; (setsid sleep 600 &); echo $word\n' });
  await host.crashAndRestart();
  expect((await bot.terminal.list()).terminals).toMatchObject([{ terminalId: 't', status: 'running' }]);
  expect((await (await host.open('other')).terminal.list()).terminals).toEqual([]);
  expect(await failure(bot.terminal.open({ terminalId: 't' }))).toMatchObject({ code: 'conflict' });

  const upload = new PassThrough();
  let seen = '';
  const reading = (async () => {
    for await (const { bytes } of terminal.attach({}, { upload })) seen += text(bytes);
  })();
  await expect.poll(() => seen).toContain('kept');
  upload.write('echo $word-again\r');
  await expect.poll(() => seen).toContain('kept-again');
  expect(await terminal.close()).toMatchObject({ status: 'exited' });
  await reading;
  expect(await sh(bot, 'pgrep -x sleep || echo none')).toBe('none');
  expect(await failure(terminal.read())).toMatchObject({ code: 'not-found' });
});

test('a takeover and a rebind fence a terminal', async ({ bot }) => {
  const terminal = await open(bot);
  const attached = terminal.attach();
  await attached.next();
  const waiting = failure(terminal.write({ text: 'touch /tmp/typed\n', pattern: 'never', timeoutMs: 60_000 }));
  await sh(bot, 'until [ -e /tmp/typed ]; do sleep 0.02; done');
  const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
  expect(await waiting).toMatchObject({ code: 'revision-invalidated' });
  expect(await failure(attached.next())).toMatchObject({ code: 'revision-invalidated' });
  for (const refused of [terminal.read(), terminal.write({ text: 'x' })])
    expect(await failure(refused)).toMatchObject({ code: 'human-control-active' });
  await terminal.until('^mine', { text: 'echo mine\n', leaseId });
  await bot.control.release({ leaseId });

  await bot.computer.hibernate();
  expect([(await bot.terminal.list()).terminals, (await bot.computer.get()).state]).toEqual([[], 'hibernated']);
  expect((await failure(terminal.read())).hint).toContain('hibernation');
});

test('a program stays in the foreground through a checkpoint and a suspending takeover', async ({ bot }) => {
  const terminal = await open(bot);
  await terminal.until('^>>>', { text: 'python -q\n' });
  await bot.checkpoint.create();
  const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human', suspendProcesses: true });
  expect(await sh(bot, 'ps -o stat= -C python', { leaseId })).toMatch(/^T/);
  await bot.control.release({ leaseId });
  expect((await terminal.until('^42$', { text: '6 * 7\n' })).foreground).toBe('python');
});

test('no output is lost at the end or in a flood, and no input while the program is slow', async ({ bot }) => {
  const flood = await open(bot, { command: 'seq 300000' });
  expect(await flood.read({ pattern: 'never', timeoutMs: 60_000 })).toMatchObject({
    exitCode: 0,
    screen: expect.stringMatching(/\n300000$/),
  });
  const slow = await open(bot, { command: 'stty -echo; echo ready; sleep 0.5; wc -c' });
  await slow.until('ready');
  await slow.until('^200000$', { text: `${'x'.repeat(99)}\n`.repeat(2000), keys: 'ctrl+d' });
  const deaf = await open(bot, { terminalId: 'deaf', command: 'stty raw -echo; echo ready; sleep 300' });
  await deaf.until('ready');
  expect((await failure(deaf.write({ text: 'x'.repeat(500_000), timeoutMs: 200 }))).message).toContain('not reading');
});

test('computerd shell is interactive, follows the size, detaches, and exits as the shell does', async ({
  host,
  bot,
}) => {
  const start = () => {
    const command = `tty; stty cols 70 rows 20; exec ${process.execPath} ${MAIN} shell ${host.userId} --bot bot --terminal work`;
    const child = spawn('script', ['-qefc', command, '/dev/null'], {
      env: { ...process.env, COMPUTERD_STATE_DIR: host.stateDir },
    });
    const session = { child, output: '', exited: once(child, 'exit').then(([code]) => code) };
    child.stdout.on('data', (data) => {
      session.output += data;
    });
    return session;
  };
  const first = start();
  await expect.poll(() => first.output).toContain('box@');
  first.child.stdin.write('word=kept; stty size\r');
  await expect.poll(() => first.output).toContain('20 70');
  execFileSync('stty', ['-F', /\/dev\/pts\/\d+/.exec(first.output)[0], 'cols', '90']);
  await expect.poll(async () => (await bot.terminal.read({ terminalId: 'work' })).cols).toBe(90);
  first.child.stdin.write('\x1d');
  expect([await first.exited, first.output]).toEqual([0, expect.stringContaining('--terminal work')]);

  const second = start();
  await expect.poll(() => second.output).toContain('20 70');
  second.child.stdin.write('exit $(expr length $word)\r');
  expect(await second.exited).toBe(4);
  expect(await host.cli(['shell', host.userId], { input: 'echo $((6 * 7))\nexit 5\n' })).toMatchObject({
    code: 5,
    stdout: expect.stringContaining('42'),
  });
});

test.for([
  ['the kernel edits', 'echo ready; head -n 2 >typed'],
  ['the program reads', 'stty -icanon; echo ready; head -n 2 >typed'],
])('a line of any length arrives whole when %s it', async ([, command], { bot }) => {
  const terminalId = 'long';
  const lines = [`${'é'.repeat(2000)}\n`, `${'a long line '.repeat(3000)}\n`];
  await bot.terminal.open({ terminalId, command });
  await bot.terminal.read({ terminalId, pattern: 'ready' });
  await bot.terminal.write({ terminalId, text: lines[0] + lines[1].slice(0, 3000) });
  await bot.terminal.write({ terminalId, text: lines[1].slice(3000) });
  await expect.poll(() => bot.terminal.read({ terminalId })).toMatchObject({ exitCode: 0 });
  expect(await sh(bot, 'cat typed')).toBe(lines.join('').trim());
});

test('a long line that is sent together with the command that reads it is not cut by an end of input', async ({
  bot,
}) => {
  const terminal = await open(bot);
  await terminal.write({ text: `cat >typed\n${'x'.repeat(5000)}\n` });
  await terminal.write({ keys: 'ctrl+d' });
  await expect.poll(() => sh(bot, 'tr -cd x <typed | wc -c')).toBe('5000');
});
