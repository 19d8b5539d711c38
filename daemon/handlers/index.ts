import { act } from '../../src/desktop/input.js';
import { runCommand } from '../../src/processes/exec.js';
import { screenOf } from '../../src/screen/screen.js';
import { computerHandlers } from './computer.js';
import type { Handlers } from './types.js';

/** A method without a handler does not compile. */
export const handlers: Handlers = {
  ...computerHandlers,
  'screen.capture': async ({ desktop, operation, revision }, options) => ({
    ...(await screenOf(desktop).capture(operation, options)),
    revision,
  }),
  'screen.watch': ({ desktop, operation, sink }, options) => screenOf(desktop).watch(operation, options, sink),
  'input.act': ({ desktop, operation }, { actions }) => act(operation, desktop, actions),
  'exec.run': ({ desktop, operation, sink }, params) => runCommand(operation, desktop, params, sink),
  'workspace.read': ({ workspace }, params) => workspace.read(params),
  'sync.reconcile': ({ workspace, computer }) => workspace.reconcile(computer.lifecycle),
  'daemon.status': ({ status }) => status(),
};
