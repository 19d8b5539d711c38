import { defineConfig } from 'vitest/config';

/** These need the build and an engine. Every other test needs neither. */
const END_TO_END = 'test/**/*.e2e.test.ts';
const SLOW = 'test/**/*.slow.test.ts';

/**
 * Tests spend much of their time waiting, so there are more workers than two cores would suggest. In CI nobody waits for
 * the result, and a machine that is not overloaded keeps the product's own time limits from failing a test.
 */
const workers = (count) => (process.env.CI ? 2 : count);

export const endToEnd = {
  globalSetup: ['test/support/s3-setup.js', 'test/support/shared-setup.js'],
  // A worker keeps its modules, and so its shared daemons, from one file to the next.
  isolate: false,
  tags: [{ name: 'own-daemon', description: 'Its `host` is new, since it reads or damages what all Users share.' }],
  // Node loads the build as it is.
  server: { deps: { external: [/\/dist\//] } },
  testTimeout: 120_000,
  hookTimeout: 600_000,
  expect: { poll: { timeout: 30_000, interval: 100 } },
};

export default defineConfig({
  test: {
    maxWorkers: workers(4),
    projects: [
      { test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: [END_TO_END, SLOW], testTimeout: 30_000 } },
      // `npm run test:kubernetes` runs those that need a cluster.
      { test: { ...endToEnd, name: 'e2e', include: [END_TO_END], exclude: ['test/kubernetes/**'] } },
      {
        test: {
          ...endToEnd,
          name: 'slow',
          include: [SLOW],
          globalSetup: [...endToEnd.globalSetup, 'test/support/slow-setup.js'],
          // These wait less.
          maxWorkers: workers(3),
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
