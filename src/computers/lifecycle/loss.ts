import { delay } from '../../base/async.js';
import { type ComputerError, codeOf, messageOf } from '../../protocol/errors.js';
import type { Loss } from '../../protocol/methods/computer.js';
import { invalidated } from '../../protocol/revision.js';
import type { Provider } from '../../providers/provider.js';

const LOOK_MS = 50;
const DETAIL_CHARACTERS_MAX = 2000;

export function lossOf(cause: Loss['cause'], detail: string): Loss {
  return { at: new Date().toISOString(), cause, detail };
}

/** Finds out why a container's guest no longer answers. */
export async function explainLoss(provider: Provider, containerId: string): Promise<Loss> {
  const settledAt = Date.now() + provider.statusLagMs;
  let facts = await provider.inspect(containerId);
  while (facts.state === 'running' && Date.now() < settledAt)
    facts = await delay(LOOK_MS).then(() => provider.inspect(containerId));
  if (facts.state === 'gone') return lossOf('vanished', facts.detail ?? 'Its container was removed.');
  if (facts.state !== 'exited') return lossOf('unresponsive', 'Its guest stopped answering, or was restarted.');
  if (facts.outOfMemory) return lossOf('out-of-memory', 'It ran out of memory. Raise `resources.memoryMiB`.');
  const lastWords = await provider.lastWords(containerId).catch(() => '');
  return lossOf('exited', `Its container exited with ${facts.exitCode}. ${lastWords}`.trim());
}

/** A failed start counts as a loss only if the container was at fault, and not if the provider was unreachable. */
export function startFailure(error: unknown): Loss | undefined {
  if (codeOf(error) !== 'provider-failure') return undefined;
  return lossOf('start-failed', messageOf(error).slice(0, DETAIL_CHARACTERS_MAX));
}

export function bindFailure(error: unknown): Loss {
  return lossOf('unresponsive', `Its guest did not take the link. ${messageOf(error)}`.slice(0, DETAIL_CHARACTERS_MAX));
}

/** The error for the calls that were in flight. */
export function replacedAfter({ detail }: Loss): ComputerError {
  const error = invalidated('backendGeneration');
  return error.with({ message: `${error.message} ${detail}` });
}
