import { buffer } from 'node:stream/consumers';
import type { Backend } from '../computers/backend.js';
import type { Hooks } from '../computers/context.js';
import type { Lifecycle } from '../computers/lifecycle.js';
import { ComputerError, messageOf } from '../protocol/errors.js';
import { PAYLOAD_BYTES_MAX } from '../protocol/limits.js';
import type { SyncSummary } from '../protocol/methods/workspace.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { Agreement } from './agreement.js';
import { BackendSync, type SyncServices } from './backend-sync.js';
import { addressOf, pathProblem, tenantRoot } from './layout.js';
import { describeProblems, Tally } from './tally.js';

/** The durable files: read from the store, and kept in sync with each running Computer. */
export class Workspace {
  readonly #services: SyncServices;
  readonly #syncs = new WeakMap<Backend, BackendSync>();

  constructor(services: SyncServices) {
    this.#services = services;
  }

  readonly hooks: Hooks = {
    bound: (backend) => void this.#syncOf(backend),
    prepare: async (backend, { botId }) => void (await this.#syncOf(backend).prepare(botId)),
    sync: async (backend, { last }) => {
      const tally = await this.#syncOf(backend).reconcile();
      return describeProblems(last ? tally.of('failed', 'busy') : tally.of('failed')) || undefined;
    },
    destroyed: async ({ id, userId }, { purge }) => {
      Agreement.forgetComputer(this.#services.state, id);
      if (purge) await this.#services.stored.purge(userId);
    },
  };

  async read({
    userId,
    botId,
    root,
    path,
    offset,
    length,
  }: Parsed<'workspace.read'>): Promise<Result<'workspace.read'>> {
    const address = addressOf({ ...root, botId: root.botId ?? botId });
    const problem = pathProblem(path);
    if (problem) return { status: 'refused', detail: `The path ${problem}.` };
    const { stored } = this.#services;
    try {
      const journal = stored.journal(userId, address);
      await journal.refresh();
      const version = journal.current.get(path);
      if (!version?.content) return { status: 'not-found', detail: 'No such file is stored.' };
      const { content, generationId, writtenAt, writer } = version;
      if (length === undefined && content.size - offset > PAYLOAD_BYTES_MAX) {
        throw new ComputerError(
          'limit-exceeded',
          `The file has ${content.size} bytes; one call reads ${PAYLOAD_BYTES_MAX}.`,
          {
            hint: 'Read it in ranges, with `offset` and `length`.',
          },
        );
      }
      const bytes = await buffer(stored.blobs(userId).read(content, { offset, length: length ?? PAYLOAD_BYTES_MAX }));
      const { type, hash: contentHash, size, mode } = content;
      return { status: 'ok', bytes, generation: { generationId, type, contentHash, size, mode, writtenAt, writer } };
    } catch (error) {
      if (ComputerError.from(error).code === 'limit-exceeded') throw error;
      return { status: 'unavailable', detail: messageOf(error) };
    }
  }

  async syncTenant(backend: Backend, botId: string): Promise<SyncSummary> {
    const tally = await this.#syncOf(backend).syncBriefly(tenantRoot(botId));
    return tally?.summary() ?? { ...new Tally().summary(), status: 'skipped', detail: 'A sync is still going on.' };
  }

  /** Syncs a Computer if it is running. */
  async reconcile(lifecycle: Lifecycle): Promise<SyncSummary> {
    const tally = new Tally();
    try {
      const backend = await lifecycle.running();
      if (backend) return (await this.#syncOf(backend).reconcile()).summary();
      return { ...tally.summary(), status: 'skipped', detail: `The Computer is ${lifecycle.state}.` };
    } catch (error) {
      tally.problems.push({ path: '', problem: messageOf(error), kind: 'failed' });
      return tally.summary();
    }
  }

  #syncOf(backend: Backend): BackendSync {
    const sync = this.#syncs.get(backend) ?? new BackendSync(this.#services, backend);
    this.#syncs.set(backend, sync);
    return sync;
  }
}
