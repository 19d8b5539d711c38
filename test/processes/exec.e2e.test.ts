import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { sh, text } from '../support/computer.js';
import { dispose, failure } from '../support/fixtures.js';
import { Host } from '../support/host.js';
import { digest } from '../support/pixels.js';

const STUBBORN = `trap '' TERM; sleep 401 & setsid sleep 402 & (setsid sleep 403 &); setsid env -i sleep 404 & sleep 405`;

let host;
let bot;
const survivors = () => sh(bot, 'pgrep -cf "^sleep 40" || true');

beforeAll(async () => {
  host = await new Host().start();
  bot = await host.open();
});
afterAll(() => dispose(host));

test('Bash is strict by default, and arguments are never interpreted', async () => {
  for (const command of ['false; echo on', 'false | true; echo on']) {
    expect(await bot.exec.run({ command })).toMatchObject({ exitCode: 1, stdoutBytes: 0, timedOut: false });
    expect(await sh(bot, command, { strict: false })).toBe('on');
  }
  expect(text((await bot.exec.run({ executable: 'printf', args: ['%s|', '$HOME; *', '', "'"] })).stdout)).toBe(
    "$HOME; *||'|",
  );
  expect(await bot.exec.run({ command: 'kill -TERM $$' })).toMatchObject({ exitCode: 143, signal: 'SIGTERM' });
  expect(await bot.exec.run({ command: 'exit 124' })).toMatchObject({ exitCode: 124, timedOut: false });
  expect(await failure(bot.exec.run({ executable: 'nope' }))).toMatchObject({
    code: 'invalid-request',
    message: 'executable: nope was not found',
  });
});

test('cwd, env and stdin', async () => {
  const home = `/home/box/${bot.tenant.directory}`;
  expect((await bot.exec.run({ command: 'mkdir -p sub' })).cwd).toBe(home);
  const result = await bot.exec.run({
    command: 'pwd; echo "$A"; cat /dev/stdin >/dev/stderr',
    cwd: 'sub',
    env: { A: 'é $B' },
    stdin: 'in',
  });
  expect([result.cwd, text(result.stdout), text(result.stderr)]).toEqual([`${home}/sub`, `${home}/sub\né $B\n`, 'in']);
  expect(await sh(bot, 'cat; echo no input')).toBe('no input');
  expect(await failure(bot.exec.run({ command: 'true', cwd: '/nowhere' }))).toMatchObject({
    message: 'cwd: /nowhere is not a directory',
  });
  for (const timeoutMs of [999, 1_800_001])
    expect((await failure(bot.exec.run({ command: 'true', timeoutMs }))).message).toMatch(/^timeoutMs: /);
});

test('output is byte-exact, up to its cap', async () => {
  const stdin = randomBytes(5_000_000);
  const whole = await bot.exec.run({ command: 'cat', stdin, maxOutputBytes: stdin.length });
  expect([digest(whole.stdout), whole.outputTruncated]).toEqual([digest(stdin), false]);
  const cut = await bot.exec.run({ command: 'cat >&2', stdin, maxOutputBytes: 7 });
  expect([digest(cut.stderr), cut.stderrBytes, cut.outputTruncated]).toEqual([
    digest(stdin.subarray(0, 7)),
    stdin.length,
    true,
  ]);
});

test('700 MB of output are counted and dropped', async () => {
  const result = await bot.exec.run({ command: 'yes | head -c 700000000', strict: false });
  expect(result).toMatchObject({ exitCode: 0, stdoutBytes: 700_000_000, outputTruncated: true });
  expect(result.stdout).toHaveLength(2 ** 20);
});

test('output streams as it comes, and gathers for a reader that stalls', async () => {
  const chunks = [];
  const onItem = async ({ stream, bytes }) => {
    chunks.push(`${stream} ${text(bytes)}`);
    if (chunks.length === 1) await sh(bot, 'touch /tmp/go');
  };
  await bot.exec.run(
    { command: 'printf a; until [ -e /tmp/go ]; do sleep 0.02; done; printf b >&2', stream: true },
    { onItem },
  );
  expect(chunks).toEqual(['stdout a', 'stderr b']);

  const pieces = [];
  const stalled = sh(bot, 'until [ -e /tmp/written ]; do sleep 0.02; done');
  const command =
    'for ((i = 0; i < 100000; i++)); do echo; for ((j = 0; j < 10; j++)); do :; done; done; touch /tmp/written';
  await bot.exec.run(
    { command, stream: true },
    { onItem: ({ bytes }) => stalled.then(() => pieces.push(bytes.length)) },
  );
  expect(pieces.reduce((sum, length) => sum + length)).toBe(100_000);
  expect(pieces.length).toBeLessThan(10_000);
});

test('a command that leaves a child behind returns at once, and the child may still print', async () => {
  expect(
    await sh(bot, '(until [ -e /tmp/speak ]; do sleep 0.02; done; head -c 1M /dev/zero; touch /tmp/spoke) & echo up'),
  ).toBe('up');
  expect(await sh(bot, 'touch /tmp/speak; until [ -e /tmp/spoke ]; do sleep 0.02; done; echo lived')).toBe('lived');
});

test('a timeout kills the whole tree, and keeps the output', async () => {
  const result = await bot.exec.run({ command: `echo before; ${STUBBORN}`, timeoutMs: 1000 });
  expect([result.timedOut, result.signal, text(result.stdout)]).toEqual([true, 'SIGKILL', 'before\n']);
  expect(await survivors()).toBe('0');
});

test('a cancellation kills the whole tree, and nothing else', async () => {
  await sh(bot, 'sleep 500 &');
  const controller = new AbortController();
  const running = failure(bot.exec.run({ command: STUBBORN }, { signal: controller.signal }));
  await expect.poll(survivors).toBe('5');
  controller.abort();
  expect(await running).toMatchObject({ code: 'aborted' });
  expect([await survivors(), await sh(bot, 'pgrep -cfx "sleep 500"')]).toEqual(['0', '1']);
});
