import { delay } from '../../base/async.js';
import type { Loss } from '../../protocol/methods/computer.js';
import type { Provider } from '../../providers/provider.js';

const LOOK_MS = 50;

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
