import { defineConfig } from 'vitest/config';
import { endToEnd } from '../../vitest.config.js';

/** The main end-to-end tests. In the cluster, a daemon's provider is by default the Kubernetes one. */
const MAIN = [
  'browser/actions',
  'browser/logins',
  'desktop/windows',
  'fence/generations',
  'fence/leases',
  'processes/endings',
  'processes/exec',
  'processes/files-and-ports',
  'processes/terminals',
  'runs/checkpoints',
  'screen/screen',
  'system/installs',
  'workspace/sync',
];

// A Pod takes several seconds to start and to end.
const common = { ...endToEnd, testTimeout: 300_000, expect: { poll: { timeout: 60_000, interval: 100 } } };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...common,
          name: 'main',
          include: [...MAIN.map((name) => `test/${name}.e2e.test.ts`), 'test/gateway/allow-lists.slow.test.ts'],
          maxWorkers: 2,
        },
      },
      {
        // One of them silences the node, so they run last, and one at a time.
        test: {
          ...common,
          name: 'cluster',
          include: ['test/kubernetes/*.e2e.test.ts'],
          maxWorkers: 1,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
