import { randomUUID } from 'node:crypto';
import { test as base, expect, inject } from 'vitest';
import { Host } from './host.js';

const NOTHING = { containers: [], volumes: [] };

function expectCleanLog({ log, token }) {
  expect(log).not.toContain(token);
  expect(log).not.toMatch(/TypeError|RangeError|ReferenceError|Warning:/);
}

/** Every daemon must exit cleanly, leave nothing on the engine, and keep its token out of its log. */
export async function dispose(host) {
  expect(await host.dispose(), host.log).toEqual({ exitCode: 0, ...NOTHING });
  expectCleanLog(host);
}

/** This worker's shared daemons that no test is using. */
const idleHosts = [];

function takeIdleHost(config) {
  const index = idleHosts.findIndex((host) => JSON.stringify(host.config) === JSON.stringify(config));
  return index < 0 ? undefined : idleHosts.splice(index, 1)[0];
}

/** Checks that the test's Users leave nothing, and keeps the daemon for the next test. */
async function giveBack(host) {
  try {
    expect(await host.reset(), host.log).toEqual(NOTHING);
    expectCleanLog(host);
  } catch (error) {
    await host.dispose().catch(() => {});
    throw error;
  }
  idleHosts.push(host);
}

export const test = base.extend({
  workerHosts: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
    async ({}, use) => {
      await use();
      await Promise.all(idleHosts.splice(0).map(dispose));
    },
    { scope: 'worker' },
  ],

  /** Starts daemons of the test's own with a given configuration. `prepare` gets the Host before it starts. */
  // biome-ignore lint/correctness/noEmptyPattern: as above.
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

  /**
   * Lends the test a daemon that earlier tests with this configuration have used. Its `userId` is new. The test has the
   * daemon to itself, and may crash and restart it.
   */
  async sharedHost({ workerHosts: _, task }, use) {
    const hosts = [];
    await use(async (config = {}) => {
      const host = takeIdleHost(config) ?? (await new Host(inject('s3').credentials).start(config));
      hosts.push(Object.assign(host, { log: '' }));
      return host.useAs(`user-${randomUUID().slice(0, 8)}`);
    });
    const isReusable = (host) => host.isRunning && task.result.state !== 'fail';
    await Promise.all(hosts.map((host) => (isReusable(host) ? giveBack(host) : dispose(host))));
  },

  host: async ({ sharedHost, startHost, task }, use) =>
    use(await (task.tags.includes('own-daemon') ? startHost() : sharedHost())),
  bot: async ({ host }, use) => use(await host.open()),
});

/** The error that a call fails with. */
export function failure(call) {
  return call.then(
    () => expect.unreachable('The call succeeded.'),
    (error) => error,
  );
}
