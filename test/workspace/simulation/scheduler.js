// Decides, from a seed, in which order requests land and replies arrive, and which of them go wrong.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { ComputerError } from '../../../src/protocol/errors.js';

const FAULT = new ComputerError('provider-unavailable', 'An injected fault.');

export class Scheduler {
  steps = 0;
  /** The share of requests that are lost, lose their reply, or land long after their caller has given up. */
  faultRate = 0;
  #events = [];

  constructor(random, seen) {
    this.random = random;
    this.seen = seen;
  }

  get isIdle() {
    return this.#events.length === 0;
  }

  /** A request from `process`. One that has crashed never hears the reply, but the request may still land. */
  request(process, effect) {
    const { random } = this;
    return new Promise((resolve, reject) => {
      const reply = (settle, value, steps = 0) => this.#after(steps, () => process.hasCrashed || settle(value));
      const land = () => {
        try {
          return [resolve, effect()];
        } catch (error) {
          if (!(error instanceof ComputerError)) throw error;
          return [reject, error];
        }
      };
      const fault = random.chance(this.faultRate) && random.pick(['lostRequests', 'lostReplies', 'lateRequests']);
      const stall = () => (random.chance(this.faultRate) && ++this.seen.stalls ? random.below(300) : 0);
      if (!fault)
        return this.#after(stall(), () => (process.hasCrashed && random.chance(0.5)) || reply(...land(), stall()));
      this.seen[fault]++;
      if (fault !== 'lostRequests') this.#after(fault === 'lostReplies' ? 0 : random.below(150), land);
      reply(reject, FAULT, fault === 'lostReplies' ? 3 : 0);
    });
  }

  /** Lets one thing happen, and all that follows from it at once. */
  async step() {
    this.steps++;
    const due = this.#events.filter(({ at }) => at <= this.steps);
    const event = this.random.pick(due);
    if (!event) return;
    this.#events.splice(this.#events.indexOf(event), 1);
    event.happen();
    await nextTurn();
  }

  /** Steps until nothing is under way. Resolves to what `work` did. */
  async finish(work) {
    const outcome = Promise.allSettled([work]);
    await nextTurn();
    while (!this.isIdle) await this.step();
    const [{ status, value, reason }] = await Promise.race([
      outcome,
      nextTurn([{ reason: new Error('It is stuck.') }]),
    ]);
    if (status !== 'fulfilled') throw reason;
    return value;
  }

  #after(steps, happen) {
    this.#events.push({ at: this.steps + steps, happen });
  }
}
