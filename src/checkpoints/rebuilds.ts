import { randomUUID } from 'node:crypto';
import { canonicalJson } from '../base/canonical.js';
import type { Computer } from '../computers/computer.js';
import type { Precondition } from '../computers/lifecycle/command-queue.js';
import type { Renewal } from '../computers/lifecycle/renewal.js';
import type { Backend } from '../computers/link/backend.js';
import type { Standby } from '../computers/link/guests.js';
import type { Assignment } from '../computers/record.js';
import { requireAssignment } from '../computers/record.js';
import { ComputerError } from '../protocol/errors.js';
import { type Reprovision, reprovision as reprovisionSchema } from '../protocol/methods/checkpoint.js';
import type { LineageEntry } from '../protocol/methods/computer.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { History } from '../state/history.js';
import type { State } from '../state/state.js';
import type { SecretKey } from '../stores/secret-key.js';
import type { StoredCheckpoint } from './checkpoint-store.js';
import type { CheckpointParams, Checkpoints } from './checkpoints.js';

/** How many reprovision keys are remembered for each Computer. The oldest are forgotten first. */
const KEYS_KEPT_MAX = 1000;

const INTERRUPTED = new ComputerError('aborted', 'The daemon ended before the switch, so the old backend went on.');

type Attempt = Reprovision & { recipeDigest: string };

/** The ways to give a Computer new volumes: from an earlier checkpoint, from the recipe, or on another provider. */
export class Rebuilds {
  readonly #state: State;
  readonly #key: SecretKey;
  readonly #checkpoints: Checkpoints;
  readonly #running = new Map<string, Promise<Attempt>>();

  constructor(state: State, key: SecretKey, checkpoints: Checkpoints) {
    this.#state = state;
    this.#key = key;
    this.#checkpoints = checkpoints;
  }

  async restore(
    computer: Computer,
    { checkpointId, force }: Parsed<'checkpoint.restore'>,
    precondition: Precondition,
  ): Promise<Result<'checkpoint.restore'>> {
    let replaced: StoredCheckpoint | undefined;
    const restore = async () => {
      const checkpoint = await this.#checkpoints.get(computer.record, checkpointId);
      const save = async (old: Backend, signal: AbortSignal) => {
        replaced = await this.#checkpoints
          .takeOfBackend(computer, old, { reason: 'restore', signal })
          .catch((error: unknown) => (force ? undefined : Promise.reject(error)));
      };
      // Roots are not rolled back, so their present unsynced paths win over the checkpoint's.
      const fill = (standby: Standby) =>
        this.#checkpoints.fill(computer, standby, checkpoint, { grafted: [replaced ?? [], checkpoint].flat() });
      return computer.volumeMutex.run(() =>
        computer.lifecycle.renew({ reason: 'restored', force, save, fill }, precondition),
      );
    };
    const { generation } = await this.#checkpoints.holding(checkpointId, restore);
    await this.#checkpoints.tidy(computer.record);
    return { backendGeneration: generation, replacedCheckpointId: replaced?.checkpointId };
  }

  async reprovision(
    computer: Computer,
    params: Parsed<'computer.reprovision'>,
    precondition: Precondition,
  ): Promise<Result<'computer.reprovision'>> {
    const { key = randomUUID() } = params;
    const recipeDigest = this.#key.digest(canonicalJson(params.configuration ?? null));
    const known = this.#historyOf(computer).find(key);
    if (known && known.recipeDigest !== recipeDigest)
      throw new ComputerError('conflict', 'This key was already used with another configuration.', {
        reason: 'key_mismatch',
      });
    const name = nameOf(computer, key);
    if (!known) {
      const attempt: Attempt = { key, recipeDigest, status: 'running', startedAt: new Date().toISOString() };
      this.#running.set(
        name,
        this.#attempt(computer, attempt, params, precondition).finally(() => this.#running.delete(name)),
      );
    }
    const outcome = this.#describe(computer, (await this.#running.get(name)) ?? (known as Attempt));
    if (!outcome.error) return { ...outcome, replayed: known !== undefined };
    // A retry with the same key would only replay this failure, so the error is not retryable if the caller gave a key.
    throw ComputerError.fromBody({ ...outcome.error, retryable: outcome.error.retryable && params.key === undefined });
  }

  /** Assigning another provider moves the Computer. If the move fails, the User stays on the old provider. */
  async assign(
    computer: Computer,
    { providerId, configuration: recipe, force }: Parsed<'computer.assign'>,
    precondition: Precondition,
  ): Promise<Assignment> {
    const { lifecycle, record, volumeMutex } = computer;
    if (providerId !== undefined && providerId !== record.assignment?.providerId) {
      const carrier = this.#carrier(computer, 'move');
      const moved = await volumeMutex
        .run(() => lifecycle.move({ ...carrier, reason: 'reassigned', providerId, recipe, force }, precondition))
        .finally(() => carrier.saved() && this.#checkpoints.tidy(record));
      if (moved) return requireAssignment(computer);
    }
    return lifecycle.assign({ providerId, recipe, force }, precondition);
  }

  recent(computer: Computer, limit: number): Reprovision[] {
    return this.#historyOf(computer)
      .recent(limit)
      .map((attempt) => this.#describe(computer, attempt));
  }

  /** The latest attempt, unless the Computer has been given a recipe or been made anew since. */
  latestOfRecipe(computer: Computer): Reprovision | undefined {
    const [latest] = this.recent(computer, 1);
    if (!latest?.error) return latest;
    const isAnew = ({ reason, at }: LineageEntry) =>
      at > latest.startedAt && ['reassigned', 'provisioned'].includes(reason);
    return computer.lineage.recent().some(isAnew) ? undefined : latest;
  }

  async #attempt(
    computer: Computer,
    begun: Attempt,
    { configuration, force, git }: Parsed<'computer.reprovision'>,
    precondition: Precondition,
  ): Promise<Attempt> {
    const history = this.#historyOf(computer);
    const { save, fill, saved } = this.#carrier(computer, 'reprovision');
    let outcome = history.put(begun.key, begun);
    const end = (how: Partial<Attempt>) => {
      outcome = history.put(begun.key, {
        ...begun,
        ...how,
        checkpointId: saved()?.checkpointId,
        endedAt: new Date().toISOString(),
      });
    };
    const plan: Renewal = {
      ...{ reason: 'reprovisioned', recipe: configuration, force, save },
      fill: (standby) => fill(standby).then(() => computer.provisioner.redo(standby, git)),
      onCommit: (backendGeneration) => end({ status: 'succeeded', backendGeneration }),
    };
    await computer.volumeMutex
      .run(() => computer.lifecycle.renew(plan, precondition))
      .catch((error: unknown) => {
        // After the switch, a backend that fails is recovered like any other.
        if (outcome.status === 'running') end({ status: 'failed', error: ComputerError.from(error).toJSON() });
      });
    await this.#checkpoints.tidy(computer.record);
    return outcome;
  }

  /** Takes the old backend's files to the new one, through a checkpoint. Without an old backend, the latest serves. */
  #carrier(computer: Computer, reason: CheckpointParams['reason']) {
    let saved: StoredCheckpoint | undefined;
    return {
      saved: () => saved,
      save: async (old: Backend, signal: AbortSignal) => {
        saved = await this.#checkpoints.takeOfBackend(computer, old, { reason, signal });
      },
      fill: async (standby: Standby) => {
        const checkpoint = saved ?? (await this.#checkpoints.latest(computer.record));
        if (checkpoint)
          await this.#checkpoints.holding(checkpoint.checkpointId, () =>
            this.#checkpoints.fill(computer, standby, checkpoint),
          );
      },
    };
  }

  #describe(computer: Computer, attempt: Attempt): Reprovision {
    const isAbandoned = attempt.status === 'running' && !this.#running.has(nameOf(computer, attempt.key));
    return reprovisionSchema.parse(
      isAbandoned ? { ...attempt, status: 'failed', error: INTERRUPTED.toJSON() } : attempt,
    );
  }

  #historyOf({ record }: Computer): History<Attempt> {
    return new History(this.#state, record.id, 'reprovision', KEYS_KEPT_MAX);
  }
}

function nameOf({ record }: Computer, key: string): string {
  return `${record.id}/${key}`;
}
