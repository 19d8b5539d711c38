import { ComputerError } from '../../protocol/errors.js';
import { invalidated } from '../../protocol/revision.js';
import type { CallParams } from '../../wire/calls.js';
import { matchesApp, targetDiffers } from '../../wire/targets.js';
import type { XConnection } from '../x/connection.js';
import type { Targets } from '../x/targets.js';
import { focusOf } from '../x/windows.js';

export type WantedFocus = Pick<CallParams<'input.act'>, 'targets' | 'app'>;

/** Throws unless the focus is where the batch wants it. Resolves to whether that took a round trip to the server. */
export async function checkFocus(x: XConnection, known: Targets, { targets = [], app }: WantedFocus): Promise<boolean> {
  const current = targets.length > 0 ? await known.current() : undefined;
  if (targets.some((target) => targetDiffers(target, current))) throw invalidated('target');
  const focus = app ? await focusOf(x) : undefined;
  if (app && focus && !matchesApp(app, focus.names)) {
    const [wanted, has, titled] = [app, focus.window.app, focus.window.title].map((name) => JSON.stringify(name));
    throw new ComputerError('target-mismatch', `The focus is not on ${wanted} but on ${has}, titled ${titled}.`, {
      hint: 'Focus the right window first, with a click or `window.focus`.',
    });
  }
  return targets.length > 0;
}
