import { Condition, untilAborted } from '../../../src/base/async.js';
import { GuestServer } from '../../../src/guest/server.js';
import { ComputerError } from '../../../src/protocol/errors.js';
import { HOME, PROTOCOL_LEVEL, WORKSPACE } from '../../../src/wire/guest.js';

/** The one command that it knows. */
export const KILL_GUEST = 'kill -KILL $PPID; sleep 300';

/** As much of a guest as the lifecycle uses. */
export class MemoryGuest {
  level = PROTOCOL_LEVEL;
  /** It answers nothing, though its container runs. */
  isHung = false;
  /** Once it has been quiesced, it takes no more work. */
  isQuiesced = false;
  /** The names of the calls that it has served. */
  calls = [];
  desktops = new Map();
  #isFrozen = false;
  #changed = new Condition();
  #streams = new Set();
  #scratch = new Map();
  #request;
  #server;

  /** `files` are those on its volumes, by path. */
  constructor(guestId, files, die) {
    Object.assign(this, { guestId, files });
    const handlers = Object.entries(this.#handlers(die)).map(([name, handler]) => [
      name,
      async (params, call) => {
        await this.#changed.until(() => !this.#isFrozen && !this.isHung, call.signal);
        this.calls.push(name);
        // A call that stays open is no single step.
        return ['events', 'freeze'].includes(name) ? handler(params, call) : this.#request(() => handler(params, call));
      },
    ]);
    this.#server = new GuestServer(Object.fromEntries(handlers));
  }

  serve(stream, request) {
    this.#request = request;
    this.#streams.add(stream);
    this.#server.serve(stream);
  }

  setFrozen(isFrozen) {
    this.#isFrozen = isFrozen;
    this.#changed.notify();
  }

  /** Cuts every stream to it. */
  end() {
    for (const stream of this.#streams) stream.destroy();
    this.#streams.clear();
  }

  #handlers(die) {
    const holderOf = (path) =>
      [HOME, WORKSPACE].some((top) => path.startsWith(`${top}/`)) ? this.files : this.#scratch;
    const factsOf = (path) => ({ path, size: holderOf(path).get(path).length });
    let displays = 0;
    return {
      hello: () => ({ level: this.level, guestId: this.guestId }),
      bind: () => ({ desktops: [...this.desktops.values()] }),
      events: (_, { signal }) => untilAborted(signal),
      freeze: (_, { emit, signal }) => emit({}).then(() => untilAborted(signal)),
      'system.prepare': () => ({ packages: [], paths: [] }),
      'control.set': () => ({}),
      'browser.close': () => ({}),
      quiesce: () => {
        this.isQuiesced = true;
        return {};
      },
      'desktop.open': ({ key, size }) => {
        const displayId = `${this.guestId}-${++displays}`;
        this.desktops.set(displayId, { key, displayId, size });
        return { displayId };
      },
      'desktop.close': ({ displayId }) => {
        this.desktops.delete(displayId);
        return {};
      },
      'file.write': async ({ path }, { upload }) => {
        const chunks = [];
        for await (const chunk of upload) chunks.push(chunk);
        if (this.isQuiesced) throw new ComputerError('revision-invalidated', 'It has been quiesced.');
        holderOf(path).set(path, Buffer.concat(chunks));
        return factsOf(path);
      },
      'file.read': async ({ path }, { emit }) => {
        if (!holderOf(path).has(path)) throw new ComputerError('not-found', path);
        await emit(holderOf(path).get(path));
        return { ...factsOf(path), mode: 0o644 };
      },
      exec: ({ argv }) => {
        if (argv.at(-1) !== KILL_GUEST) throw new Error(`A guest in memory cannot run ${argv}.`);
        die();
      },
    };
  }
}
