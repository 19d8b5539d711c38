import { text } from '../support/computer.js';
import { test as base } from '../support/fixtures.js';
import { Internet } from '../support/internet.js';

/** Here `host` is a daemon that reaches the test's own `internet`. */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
  async internet({}, use) {
    const internet = await new Internet().start();
    await use(internet);
    internet.close();
  },
  host: async ({ internet, startHost }, use) => use(await startHost({ network: internet.network }, internet.trust)),
  bot: async ({ host }, use) => use(await host.open()),
});

/** All that a command prints, whether or not it succeeds. */
export async function said(bot, command, options) {
  return text((await bot.exec.run({ command: `exec 2>&1; ${command}`, ...options })).stdout).trim();
}

/** Starts a command that prints a line once it is connected. Resolves, at that line, to the call that is still running. */
export async function connected(bot, command) {
  const mark = `/tmp/${crypto.randomUUID()}`;
  const ended = said(bot, `{ ${command} || echo failed; } | tee ${mark}`);
  await said(bot, `until [ -s ${mark} ]; do sleep 0.02; done`);
  return { ended };
}

/** The User's events until now. A hibernation marks their end. */
export async function eventsOf(host) {
  const { userId } = host;
  await host.client.computer.hibernate({ userId });
  const events = [];
  for await (const event of host.client.events.watch({ userId, cursor: 0 })) {
    if (event.state === 'hibernated') return events;
    events.push(event);
  }
}
