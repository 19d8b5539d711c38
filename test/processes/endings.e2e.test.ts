import { expect } from 'vitest';
import { sh, text } from '../support/computer.js';
import { test } from '../support/fixtures.js';

test('a death by a real-time signal is no success', async ({ bot }) => {
  for (const [wish, exitCode, signal] of [
    [{ command: 'kill -RTMIN $$' }, 162, 'SIGRTMIN'],
    [{ command: 'sleep 300 & kill -RTMIN+3 $$' }, 165, 'SIGRTMIN+3'],
    [{ executable: 'sh', args: ['-c', 'kill -64 $$'] }, 192, 'SIGRTMAX'],
    [{ command: 'exit 162' }, 162, undefined],
  ]) {
    const results = await Promise.all(Array.from({ length: 5 }, () => bot.exec.run(wish)));
    for (const result of results) expect([result.exitCode, result.signal]).toEqual([exitCode, signal]);
  }
  await bot.process.launch({ processId: 'p', command: 'kill -RTMIN $$' });
  await expect
    .poll(() => bot.process.inspect({ processId: 'p' }))
    .toMatchObject({ status: 'exited', exitCode: 162, signal: 'SIGRTMIN' });
});

test('output that passes through a process substitution is whole, and the background is not waited for', async ({
  bot,
}) => {
  for (let round = 0; round < 30; round++)
    expect(await sh(bot, 'exec > >(tee log) 2>&1; seq 3; echo done')).toBe('1\n2\n3\ndone');
  expect(await sh(bot, 'exec > >(sleep 0.3; tee log | sort -r); seq 3')).toBe('3\n2\n1');
  for (const start of ['sleep 300 &', 'exec > >(tee log); sleep 300 &', 'echo | sleep 300 &', 'yes >/dev/null &'])
    expect(await sh(bot, `${start} echo up`)).toBe('up');
  expect(await sh(bot, 'pkill -x yes; pgrep -cx sleep')).toBe('3');

  await bot.process.launch({ processId: 'p', command: 'exec > >(sleep 0.3; cat); echo last' });
  const inspect = () => bot.process.inspect({ processId: 'p' });
  await expect.poll(inspect, { interval: 1 }).toMatchObject({ status: 'exited' });
  expect((await inspect()).logTail).toBe('last\n');
});

test('a slow process substitution is waited for until the timeout, and a server that looks like one is not', async ({
  bot,
}) => {
  const lateCat = 'setTimeout(() => process.stdin.pipe(process.stdout), 1500)';
  await bot.file.write({ path: 'script.sh', text: 'exec > >(sleep 1.5; cat); echo late' });
  const slow = ['exec > >(sleep 1.5; cat); echo late', `exec > >(node -e '${lateCat}'); echo late`, 'bash script.sh'];
  expect(await Promise.all(slow.map((command) => sh(bot, command)))).toEqual(['late', 'late', 'late']);
  expect(await bot.exec.run({ command: 'exec > >(sleep 300; cat)', timeoutMs: 1000 })).toMatchObject({
    timedOut: true,
  });

  const server = `require('child_process').spawn('sleep', ['300'], { stdio: 'inherit' }).unref()`;
  const servers = [`echo | node -e 'setInterval(() => {}, 1000)' &`, `echo | node -e "${server}";`];
  const started = servers.flatMap((start) => [start, `exec 2> >(tee log); ${start}`]);
  for (const result of await Promise.all(started.map((start) => bot.exec.run({ command: `${start} echo up` }))))
    expect([text(result.stdout), result.timedOut]).toEqual(['up\n', false]);
  expect(await sh(bot, 'pgrep -cx sleep')).toBe('2');
});

test('what is printed after the answer goes to a file that the answer names', async ({ bot }) => {
  const lateCat = `node -e 'setInterval(() => fs.existsSync("go") && process.stdin.pipe(process.stdout), 20)'`;
  await bot.file.write({ path: 'script.sh', text: `exec > >(exec ${lateCat}); echo late` });
  const background = 'echo up; (until [ -e go ]; do sleep 0.02; done; echo out; echo err >&2) &';
  const answers = [await bot.exec.run({ command: background }), await bot.exec.run({ command: 'bash script.sh' })];
  expect(answers.map(({ stdout }) => text(stdout))).toEqual(['up\n', '']);
  expect(await bot.exec.run({ command: 'sleep 300 &>/dev/null & touch go' })).not.toHaveProperty('laterOutputPath');
  const later = () => Promise.all(answers.map(({ laterOutputPath }) => sh(bot, `sort ${laterOutputPath}`)));
  await expect.poll(later).toEqual(['err\nout', 'late']);
});

test("a pipe's reader that closes early fails a strict command, and the answer says what to do", async ({
  host,
  bot,
}) => {
  const command = 'seq 100000 | head -1; echo after';
  const hint = expect.stringMatching(/reader.*closed early.*set \+o pipefail.*strict: false/);
  const strict = await bot.exec.run({ command });
  expect([strict.exitCode, text(strict.stdout), strict.hint]).toEqual([141, '1\n', hint]);
  expect(await sh(bot, command, { strict: false })).toBe('1\nafter');
  expect(await sh(bot, `set +o pipefail; ${command}`)).toBe('1\nafter');
  expect(await bot.exec.run({ command: 'false' })).not.toHaveProperty('hint');
  await bot.process.launch({ processId: 'p', command });
  await expect.poll(() => bot.process.inspect({ processId: 'p' })).toMatchObject({ exitCode: 141, hint });
  expect(await host.cli(['exec', host.userId, '--bot', 'bot', command])).toMatchObject({ code: 141, stderr: hint });
});

test('a command that stops every process gets its answer, and the Computer goes on', async ({ bot }) => {
  await bot.process.launch({ processId: 'p', command: 'sleep 300' });
  const { revision } = await bot.screen.capture();
  expect(await bot.exec.run({ command: 'kill -STOP -1', timeoutMs: 1000 })).toMatchObject({
    exitCode: 0,
    timedOut: false,
  });
  expect(await bot.exec.run({ command: 'kill -STOP -1; sleep 300', timeoutMs: 1000 })).toMatchObject({
    timedOut: true,
  });
  expect((await bot.screen.capture()).revision).toMatchObject({ backendGeneration: 1, displayId: revision.displayId });
  expect(await bot.process.inspect({ processId: 'p' })).toMatchObject({ alive: true, paused: false });
});

test('a command that stops its parent gets its answer, and inherits nothing of the launcher', async ({ bot }) => {
  expect(await sh(bot, 'kill -STOP $PPID; echo stopped')).toBe('stopped');
  const run = async (executable, ...args) => Buffer.from((await bot.exec.run({ executable, args })).stdout).toString();
  expect(await run('grep', '-E', '^Sig(Blk|Ign)', '/proc/self/status')).toMatch(/^SigBlk:\s0+\nSigIgn:\s0+\n$/);
  // The last is the directory that ls is reading.
  expect(await run('ls', '/proc/self/fd')).toBe('0\n1\n2\n3\n');
  expect(await run('printf', '[%s]', '', 'é ☃', 'x'.repeat(100_000), '')).toBe(`[][é ☃][${'x'.repeat(100_000)}][]`);
  const codes = await Promise.all([...Array(20).keys()].map((code) => bot.exec.run({ command: `exit ${code}` })));
  expect(codes.map(({ exitCode }) => exitCode)).toEqual([...Array(20).keys()]);
});
