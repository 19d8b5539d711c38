// One User at work, who keeps what the daemon has acknowledged, and checks each result for staleness.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { sh, stored } from '../support/computer.js';
import { root } from '../support/workspace.js';
import { draw } from './draw.mjs';

/** Names the container and the X server. Each is new for each run of the thing, since a pid has a start time. */
const WHERE = `sleep $NAP; [ -s /tmp/name ] || cat /proc/sys/kernel/random/uuid >/tmp/name; cat /tmp/name
  for stat in /proc/[0-9]*/stat; do read -ra fields 2>/dev/null <$stat || continue
    [ "\${fields[1]}\${fields[2]}" = '(Xvfb)Z' ] || [ "\${fields[1]}" != '(Xvfb)' ] || echo "\${fields[0]}@\${fields[21]}"; done`;

export class User {
  /** Path to text. */
  acknowledged = new Map();
  #generation = 0;
  #names = new Map();
  #files = 0;

  constructor(bot, random, count) {
    Object.assign(this, { bot, random, count });
  }

  /** A result of a generation that is older than one delivered before it is stale. */
  #delivered(generation) {
    assert(generation >= this.#generation, `${this.bot.userId}: generation ${generation} after ${this.#generation}`);
    this.#generation = generation;
  }

  async #capture() {
    const { revision } = await this.bot.screen.capture({ maxWidth: 64 });
    this.#delivered(revision.backendGeneration);
    return revision;
  }

  /** Work that is pinned to a revision must run in that revision's container, beside its X server. */
  async #pinned() {
    const { backendGeneration, displayId } = await this.#capture();
    const options = { expect: { backendGeneration, displayId }, env: { NAP: `${this.random()}` } };
    const [container, server] = (await sh(this.bot, WHERE, options)).split('\n');
    this.#delivered(backendGeneration);
    // An X server that was killed just now is seen by the command before it is by the guest.
    for (const [pin, name] of server
      ? [
          [backendGeneration, container],
          [displayId, server],
        ]
      : [[backendGeneration, container]]) {
      assert.equal(name, this.#names.get(pin) ?? name, `${this.bot.userId}: work pinned to ${pin} ran elsewhere`);
      this.#names.set(pin, name);
    }
  }

  async #write(how) {
    const [path, text] = [`file-${this.#files++}`, `${this.random()}`];
    if (await how(path, text)) this.acknowledged.set(path, text);
  }

  #actions = {
    pinned: [8, () => this.#pinned()],
    'stored write': [
      3,
      () => this.#write(async (path, text) => (await this.bot.workspace.write({ root, path, text })).status === 'ok'),
    ],
    'shell write': [
      3,
      () =>
        this.#write(async (path, text) => {
          await sh(this.bot, `printf %s ${text} >${path}`);
          return (await this.bot.sync.reconcile()).status === 'ok';
        }),
    ],
    'racing rebind': [
      0.3,
      async () => {
        const rebind = sleep(500 * this.random()).then(() => this.bot.computer.rebind());
        const outcomes = await Promise.allSettled([
          this.#pinned(),
          rebind.then((result) => this.#delivered(result.backendGeneration)),
        ]);
        const failures = outcomes.flatMap(({ reason }) => reason ?? []);
        if (failures.length > 0) throw failures.find(({ name }) => name !== 'ComputerError') ?? failures[0];
      },
    ],
    rest: [2, () => sleep(25_000 * this.random() ** 2)],
  };

  async work(signal) {
    while (!signal.aborted) {
      const [name, act] = draw(this.#actions, this.random);
      await act().then(
        () => this.count(name),
        (error) => {
          // A command whose guest or container is killed under it may be heard to end first.
          if (error.name !== 'ComputerError' && !/ended with 137/.test(error.message)) throw error;
          this.count(`refused: ${error.code ?? 'killed'}`);
        },
      );
      await sleep(2000 * this.random());
    }
  }

  /** Every acknowledged file is in the store, and on the Computer. */
  async checkFiles() {
    const onComputer = new Set((await sh(this.bot, 'grep -H "" file-* || true')).split('\n'));
    for (const [path, text] of this.acknowledged) {
      assert.equal(await stored(this.bot, path), text, `${this.bot.userId}: ${path} is not in the store`);
      assert(onComputer.has(`${path}:${text}`), `${this.bot.userId}: ${path} is not on the Computer`);
    }
  }
}
