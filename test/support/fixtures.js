import { test as base, expect, inject } from 'vitest';
import { Host } from './host.js';

/** Every daemon must exit cleanly, leave nothing on the engine, and keep its token out of its log. */
export async function dispose(host) {
  expect(await host.dispose(), host.log).toEqual({ exitCode: 0, containers: [], volumes: [] });
  expect(host.log).not.toContain(host.token);
  expect(host.log).not.toMatch(/TypeError|RangeError|ReferenceError|Warning:/);
}

export const test = base.extend({
  /** Starts daemons with a given configuration. `prepare` gets the Host before it starts. */
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
  async startHost({}, use) {
    const hosts = [];
    await use(async (config, prepare) => {
      const host = new Host(inject('s3').credentials);
      prepare?.(host);
      hosts.unshift(await host.start(config));
      return hosts[0];
    });
    await Promise.all(hosts.map(dispose));
  },
  host: async ({ startHost }, use) => use(await startHost()),
  bot: async ({ host }, use) => use(await host.open()),
});

/** The error that a call fails with. */
export function failure(call) {
  return call.then(
    () => expect.unreachable('The call succeeded.'),
    (error) => error,
  );
}
