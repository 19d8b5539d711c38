// The commands with which a person works on a Computer.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { SITE, serveSite } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { startForks } from '../support/forks.js';
import { decode } from '../support/pixels.js';
import { openWith } from '../support/repositories.js';
import { scratchDirectory } from '../support/scratch.js';
import { local } from './local.js';

/** `command` is the words before the User's id. */
const cliOf =
  (host, options) =>
  (command, ...args) =>
    host.cli([...command.split(' '), host.userId, '--bot', 'bot', ...args], options);

test('`exec --env` sets variables, and passes on those of this process by name', async ({ host }) => {
  const cli = cliOf(host, { env: { MINE: 'my "own"' } });
  expect((await cli('exec', '--env', 'A=b=$c', '-e', 'MINE', '-e', 'NONE=', 'printenv A MINE NONE')).stdout).toBe(
    'b=$c\nmy "own"\n\n',
  );
  expect((await cli('exec', '--env', 'ABSENT', 'true')).stderr).toContain('ABSENT is not set here');
});

test('a process is launched, waited for, followed and stopped', async ({ host, bot }) => {
  const cli = cliOf(host);
  await cli(
    'process launch',
    'job',
    '-e',
    'WORD=ready',
    'echo $WORD; until [ -e go ]; do sleep 0.05; done; echo done; exit 3',
  );
  expect(await cli('process wait', 'job', '--pattern', '^ready')).toMatchObject({ code: 0, stdout: 'job: running.\n' });
  expect((await cli('process wait', 'job', '--timeout', '0')).code).toBe(124);
  const following = cli('process logs', 'job', '-f');
  expect((await cli('process ls')).stdout).toMatch(/\njob +running/);
  await sh(bot, 'touch go');
  expect(await following).toMatchObject({ code: 0, stdout: 'ready\ndone\n' });
  expect(await cli('process wait', 'job')).toMatchObject({ code: 3, stdout: 'job: exited with 3.\n' });
  await cli('process launch', 'job', 'sleep 300');
  expect((await cli('process stop', 'job')).stdout).toBe('job: ended by SIGTERM.\n');
  expect((await cli('process logs', 'none')).code).toBe(1);
});

test('the browser is driven by names and by refs', async ({ host, bot }) => {
  const cwd = scratchDirectory();
  const cli = cliOf(host, { cwd });
  await serveSite(bot);
  const [, ref] = /button "Next".*ref=(\w+)/.exec(
    (await cli('browser open', `${SITE.replace('http://', '')}/email`)).stdout,
  );
  await cli('browser fill', 'Email', 'ada@example.com', '--role', 'textbox');
  expect((await cli('browser click', `@${ref}`)).stdout).toContain('Hello, ada@example.com');
  await cli('browser fill', 'Email', 'bob');
  await cli('browser click', 'next');
  expect((await cli('browser text')).stdout).toContain('Hello, bob');
  expect((await cli('browser do', '{"type": "evaluate", "script": "6 * 7"}')).stdout).toContain('42');
  await cli('browser screenshot');
  expect((await decode(readFileSync(join(cwd, 'page.png')))).width).toBeGreaterThan(500);
  expect(await cli('browser do', '{type: back}')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not JSON'),
  });
});

test('files and folders are copied to and from any path of the live Computer', async ({ host, bot }) => {
  const cwd = scratchDirectory();
  const cli = cliOf(host, { cwd });
  local(cwd, 'mkdir app; echo hello >app/a; echo "echo ran" >run; chmod 755 run');
  expect((await cli('upload', 'app/', '/workspace/')).stdout).toBe('Wrote /workspace/app: 1 file, 6 B.\n');
  await cli('upload', 'run');
  expect(await sh(bot, 'cat /workspace/app/a; ./run')).toBe('hello\nran');
  await cli('download', '/workspace/app/', 'back');
  await cli('download', 'run', 'copy');
  expect([local(cwd, 'cat back/a'), statSync(join(cwd, 'copy')).mode & 0o100]).toEqual(['hello\n', 0o100]);
  expect((await cli('download', 'run')).stderr).toContain('add --force');
  expect((await cli('download', 'run', '--force')).code).toBe(0);
  expect((await cli('upload', 'absent')).stderr).toContain('absent');
});

test('a fork is named by its variant, and an unclear name lists what it could mean', async ({ host }) => {
  await openWith(host);
  await startForks(host, [], { variants: [{ name: 'one' }, { name: 'two' }, { name: 'two', attempt: 2 }] });
  const branchOf = (name) => cliOf(host)('exec', '--fork', name, 'git branch --show-current');
  expect((await branchOf('one')).stdout).toBe('computerd/exp/sum/one-a1\n');
  expect((await branchOf('sum/two:2')).stdout).toBe('computerd/exp/sum/two-a2\n');
  expect((await branchOf('two')).stderr).toMatch(/Several forks are called two: sum\/two:1 \(fork-/);
  expect((await branchOf('three')).stderr).toContain('There are sum/one:1');
  expect((await host.cli(['fork', 'discard', host.userId, 'two:1'])).code).toBe(0);
  expect((await branchOf('two')).stdout).toBe('computerd/exp/sum/two-a2\n');
});
