import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { test } from '../support/fixtures.js';
import { runCli } from '../support/host.js';
import { decode } from '../support/pixels.js';
import { scratchDirectory } from '../support/scratch.js';

test('exec, ls, screenshot, rebind and destroy', async ({ host }) => {
  const user = 'Ada \x1b[31mLovelace';
  expect(await host.cli(['exec', user, 'echo out; echo err >&2; exit 3'])).toEqual({
    code: 3,
    stdout: 'out\n',
    stderr: 'err\n',
  });
  expect((await host.cli(['exec', user, '--', 'echo', '-n', '$HOME; x'])).stdout).toBe('$HOME; x');
  expect((await host.cli(['exec', user, '-i', 'tr a-z A-Z'], { input: 'piped' })).stdout).toBe('PIPED');
  expect(await host.cli(['exec', user, '--timeout', '1', 'sleep 300'])).toMatchObject({ code: 124 });
  expect(JSON.parse((await host.cli(['exec', user, '--json', 'printf hi'])).stdout)).toMatchObject({
    exitCode: 0,
    stdout: 'aGk=',
  });

  const out = join(scratchDirectory(), 'shot.jpg');
  expect(JSON.parse((await host.cli(['screenshot', user, '-o', out, '--json'])).stdout)).toMatchObject({
    mediaType: 'image/jpeg',
  });
  expect(await decode(readFileSync(out))).toMatchObject({ width: 1280, height: 800 });

  expect(JSON.parse((await host.cli(['rebind', user, '--json'])).stdout)).toEqual({ backendGeneration: 2 });
  expect((await host.cli(['ls'])).stdout).toMatch(/^Ada \\u001b\[31mLovelace +running +docker +2 +main$/m);
  expect(JSON.parse((await host.cli(['ls', '--json'])).stdout).computers).toMatchObject([{ userId: user }]);
  expect((await host.cli(['exec', user, '--no-strict', 'false; echo on'])).stdout).toBe('on\n');
  await host.cli(['destroy', user]);
  expect(await host.containers()).toEqual([]);
});

test('errors say what to do, as text or as JSON', async ({ host }) => {
  expect(await host.cli(['rebind', 'nobody'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has no Computer'),
  });
  const refused = await host.cli(['ls', '--json'], { env: { COMPUTERD_TOKEN: 'wrong' } });
  expect([refused.code, JSON.parse(refused.stdout).error.code]).toEqual([1, 'unauthorized']);
  expect(JSON.parse((await host.cli(['exec', host.userId, '--json'])).stdout).error.message).toContain('command');
  expect((await runCli(['ls', '--state-dir', scratchDirectory()])).stderr).toContain('computerd serve');
  expect((await host.cli(['ls', '--url', 'http://127.0.0.2:1'])).stderr).toContain('is not the local daemon');
  expect((await runCli(['setup'], { env: { DOCKER_HOST: 'unix:///nonexistent/docker.sock' } })).stderr).toContain(
    'correct DOCKER_HOST',
  );
});

test('setup does nothing the second time', async () => {
  const { code, stdout, stderr } = await runCli(['setup', '--json']);
  expect([code, JSON.parse(stdout).engines]).toMatchObject([0, [{ started: false }]]);
  expect(stderr).toMatch(/^Using Docker .*\n$/);
});

test.for(['setup', 'serve', 'demo', 'ls', 'exec', 'screenshot', 'rebind', 'forward'])(
  '%s has help, and takes --json',
  async (name) => {
    expect(await runCli([name, '--help'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(`^Usage: computerd ${name}[^]*--json`),
    });
  },
);
