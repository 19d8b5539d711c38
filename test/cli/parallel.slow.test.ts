import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { test } from '../support/fixtures.js';
import { FIX, SUITE } from '../support/forks.js';
import { APP, git, originsImage } from '../support/repositories.js';
import { scratchDirectory } from '../support/scratch.js';

/** Assigns a recipe from a file. `ok` runs a command in that file's directory, and resolves to its output. */
async function prepare(host) {
  const cwd = scratchDirectory();
  const cli = (...args) => host.cli(args, { cwd });
  const ok = async (...args) => {
    const { code, stdout, stderr } = await cli(...args);
    expect(code, stderr).toBe(0);
    return stdout.trim();
  };
  const save = (name, value) => writeFileSync(join(cwd, name), JSON.stringify(value));
  save('recipe.json', { image: await originsImage(), repositories: [{ url: APP }] });
  await ok('assign', 'ada', '--recipe', 'recipe.json');
  return { cli, ok, save, read: (name) => JSON.parse(readFileSync(join(cwd, name))) };
}

test('runs, checkpoints and reprovisioning', { tags: ['own-daemon'] }, async ({ host }) => {
  const { cli, ok, save } = await prepare(host);
  save('git.json', git);
  const runId = await ok('run', 'start', 'ada', '--label', 'Red \x1b[31m');
  expect(await ok('exec', 'ada', '--run', runId, '--git', 'git.json', 'pwd; git var GIT_AUTHOR_IDENT')).toContain(
    `${runId}/app\nTest Author`,
  );
  await ok('run', 'finish', 'ada', runId, '--outcome', 'failed', '--reason', 'No luck');
  expect(await ok('run', 'ls', 'ada', '--status', 'failed')).toMatch(/write +failed +main .* Red \\u001b/);
  await ok('run', 'prune', 'ada', runId);
  expect(await ok('run', 'receipt', 'ada', runId)).toMatch(/^Reason +No luck$[\s\S]* pruned$/m);

  const checkpointId = await ok('checkpoint', 'create', 'ada', '--label', 'Clean');
  await ok('exec', 'ada', 'rm version');
  await ok('checkpoint', 'restore', 'ada', checkpointId);
  expect(await ok('exec', 'ada', 'cat version')).toBe('main');
  expect(await ok('checkpoint', 'ls', 'ada')).toMatch(/ restore [\s\S]* requested .* Clean$/);
  await ok('checkpoint', 'rm', 'ada', checkpointId);

  await ok('reprovision', 'ada');
  save('typo.json', { pakages: [] });
  expect((await cli('reprovision', 'ada', '--recipe', 'typo.json')).stderr).toContain('pakages');
  expect((await cli('reprovision', 'ada', '--recipe', 'absent.json')).stderr).toContain('absent.json cannot be read');
  expect(await ok('show', 'ada')).toMatch(/^Repository app +\/srv[\s\S]*^Generation 3 .* reprovisioned$/m);
});

test('forks are compared side by side, and their receipts are verified with no daemon', {
  tags: ['own-daemon'],
}, async ({ host }) => {
  const { cli, ok, save, read } = await prepare(host);
  save('suite.json', SUITE);
  const declared = ['--input', 'suite.json', '--context', 'recipe.json', '--coverage', 'complete'];
  const started = await ok('fork', 'start', 'ada', 'sum', 'right', 'cheat:2', '--suite', 'suite.json', ...declared);
  const [right, cheat] = started.match(/^fork-\w+/gm);
  await ok('exec', 'ada', '--fork', right, FIX);
  await ok('exec', 'ada', '--fork', cheat, 'echo >test/sum.js');
  const [key, challenge] = [await ok('fork', 'key', 'ada'), await ok('fork', 'challenge', 'ada')];
  await ok(
    'fork',
    'check',
    'ada',
    right,
    '--agent',
    'one',
    '--cost',
    '0.5',
    '--challenge',
    challenge,
    '-o',
    'right.json',
  );
  expect(await cli('fork', 'check', 'ada', cheat, '--agent', 'two')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('AssertionError'),
  });
  expect(await ok('fork', 'diff', 'ada', right)).toContain('+exports.sum = (a, b) => a + b;');
  await ok('fork', 'review', 'ada', right, '--verdict', 'approved');

  const compared = await ok('fork', 'compare', 'ada', 'sum', '-o', 'all.json');
  for (const row of [
    /^ *right-a1 +cheat-a2$/m,
    /^Result +PASSED +FAILED$/m,
    /^Edited the judge +no +test\/sum.js$/m,
    /^Cost \(declared\) +\$0.50 +unknown$/m,
    /^Verdict: incomplete-evidence\n {2}review-missing: cheat-a2.*\n {2}review-not-independent: right-a1/m,
  ])
    expect(compared).toMatch(row);
  await ok('fork', 'keep', 'ada', right);
  await ok('exec', 'ada', SUITE.command);
  await ok('fork', 'discard', 'ada', cheat);
  expect(await ok('fork', 'ls', 'ada')).toMatch(/kept +passed\n.* discarded +failed$/);

  await host.stop();
  expect(await ok('fork', 'verify', 'all.json', '--key', key)).toContain(compared);
  await ok('fork', 'verify', 'right.json', '--key', key, '--challenge', challenge);
  const forged = read('all.json').receipts[1];
  forged.receipt.suite.passed = true;
  save('forged.json', forged);
  expect(await cli('fork', 'verify', 'right.json', 'forged.json', '--key', key)).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('forged.json: The signature does not match'),
  });
});
