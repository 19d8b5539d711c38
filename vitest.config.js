import { defineConfig } from 'vitest/config';

/** `*.e2e.test.ts` needs the build and an engine. Every other test needs neither. */
const END_TO_END = 'test/**/*.e2e.test.ts';

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: [END_TO_END], testTimeout: 30_000 } },
      {
        test: {
          name: 'e2e',
          include: [END_TO_END],
          globalSetup: ['test/support/s3-setup.js', 'test/support/shared-setup.js'],
          testTimeout: 120_000,
          hookTimeout: 600_000,
          expect: { poll: { timeout: 30_000, interval: 50 } },
        },
      },
    ],
  },
});
