import type { DesktopCall } from '../computers/link/calls.js';
import { defaultCwdOf } from '../computers/recipes/provisioner.js';
import { invalidField } from '../protocol/errors.js';
import type { BrowserAction } from '../protocol/methods/browser-actions.js';
import { HOME } from '../wire/guest.js';
import { MODIFIERS, playwrightKey } from './keys.js';

/** Gives keys Playwright's names. A whole batch is checked so, before any of it runs. */
export function withKeys(action: BrowserAction): BrowserAction {
  if (action.type === 'press') return { ...action, key: playwrightKey(action.key, action.holdMs > 0) };
  if (!('modifiers' in action)) return action;
  const modifiers = action.modifiers.map((key) => playwrightKey(key));
  if (modifiers.every((key) => MODIFIERS.includes(key))) return { ...action, modifiers };
  throw invalidField('action.modifiers', 'only ctrl, shift, alt and meta can be held');
}

export function directoryOf({ backend, desktop }: DesktopCall): string {
  return defaultCwdOf(backend.recipe) ?? `${HOME}/${desktop.tenant.directory}`;
}

/** Fails unless each path is a file that can be read. */
export async function absolutePaths(call: DesktopCall, paths: string[]): Promise<string[]> {
  const files = paths.map((path) =>
    call.backend.link.call('file.read', { directory: directoryOf(call), path, offset: 0, length: 0 }, call.operation),
  );
  return (await Promise.all(files)).map(({ path }) => path);
}
