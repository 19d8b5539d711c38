import type { Desktop } from '../computers/desktops.js';
import type { Operation } from '../fence/operation.js';
import type { Action } from '../protocol/methods/input.js';
import { stepsOf } from './steps.js';

export async function act(operation: Operation, desktop: Desktop, actions: Action[]): Promise<{ actionsRun: number }> {
  const steps = stepsOf(actions, desktop.size);
  operation.step = 'sending input';
  await desktop.link.call('input.act', { displayId: desktop.displayId, steps }, { signal: operation.signal });
  operation.progress = { actions: steps.length, characters: 0 };
  return { actionsRun: steps.length };
}
