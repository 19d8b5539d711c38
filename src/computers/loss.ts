import { delay } from '../protocol/async.js';
import type { Loss } from '../protocol/methods/computer.js';
import type { Provider } from '../providers/provider.js';

/** A container is still shown as running for a moment after its guest has died. */
const ENDING = { looks: 10, pauseMs: 50 };

export function lossOf(cause: Loss['cause'], detail: string): Loss {
  return { at: new Date().toISOString(), cause, detail };
}

/** Finds out why a container's guest no longer answers. */
export async function explainLoss(provider: Provider, containerId: string): Promise<Loss> {
  let facts = await provider.inspect(containerId);
  for (let look = 1; facts.state === 'running' && look < ENDING.looks; look++)
    facts = await delay(ENDING.pauseMs).then(() => provider.inspect(containerId));
  if (facts.state === 'gone') return lossOf('vanished', 'Its container was removed.');
  if (facts.state !== 'exited') return lossOf('unresponsive', 'Its guest stopped answering, or was restarted.');
  if (facts.outOfMemory) return lossOf('out-of-memory', 'It ran out of memory. Raise `resources.memoryMiB`.');
  const lastWords = await provider.lastWords(containerId).catch(() => '');
  return lossOf('exited', `Its container exited with ${facts.exitCode}. ${lastWords}`.trim());
}
