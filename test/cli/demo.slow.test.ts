import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { test } from '../support/fixtures.js';
import { decode } from '../support/pixels.js';
import { scratchDirectory } from '../support/scratch.js';

test('the demo plays, and leaves no container', { tags: ['own-daemon'] }, async ({ host }) => {
  await host.stop();
  const { code, stdout, stderr } = await host.cli(['demo', '--json', '--listen', '127.0.0.1:0'], {
    env: { COMPUTERD_CONFIG: host.configFile },
    cwd: scratchDirectory(),
  });
  expect(code, stdout + stderr).toBe(0);
  const { screenshots, refusal } = JSON.parse(stdout);
  expect(refusal.reason).toBe('backend_replaced');
  expect(screenshots).toHaveLength(2);
  for (const path of screenshots) expect(new Set((await decode(readFileSync(path))).pixels).size).toBeGreaterThan(100);
  expect(await host.containers()).toEqual([]);
});
