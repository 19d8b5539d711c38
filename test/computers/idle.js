import { expect } from 'vitest';
import { stateOf } from '../support/computer.js';

export const PAUSING = { idle: { pauseAfterMs: 1000 } };

export const until = (bot, state) => expect.poll(() => stateOf(bot)).toBe(state);
export const statusOf = async (host) => (await (await host.container()).inspect()).State.Status;

/** Resolves when the daemon has had the time to put a Computer to sleep that was last used now. */
export async function afterAnIdleTime(host, state = 'paused') {
  await until(await host.open('bot', 'witness'), state);
}
