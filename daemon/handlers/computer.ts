import { describeComputer, requireAssignment } from '../../src/computers/computer.js';
import { abortable } from '../../src/protocol/async.js';
import { doctor } from './doctor.js';
import type { HandlersFor } from './types.js';

const CAPABILITIES = [
  'screen',
  'input',
  'windows',
  'clipboard',
  'browser',
  'exec',
  'processes',
  'files',
  'ports',
  'control',
  'workspace',
];

export const computerHandlers = {
  async 'computer.open'({ computer, backend, desktop, workspace, operation }) {
    const { providerId, generation } = requireAssignment(computer);
    const { botId, directory, display } = desktop.tenant;
    return {
      assignment: { providerId, generation },
      backendGeneration: desktop.backendGeneration,
      tenant: { botId, directory, display },
      screen: desktop.size,
      sync: await abortable(workspace.syncTenant(backend, botId, operation.startedAt), operation.signal),
      capabilities: CAPABILITIES,
    };
  },
  async 'computer.assign'({ computer, precondition }, { providerId, configuration, force }) {
    const assignment = await computer.lifecycle.assign({ providerId, recipe: configuration, force }, precondition);
    return { providerId: assignment.providerId, generation: assignment.generation };
  },
  async 'computer.rebind'({ computer, precondition }) {
    return { backendGeneration: (await computer.lifecycle.rebind(precondition)).generation };
  },
  'computer.doctor': doctor,
  'computer.get': ({ computer }) => describeComputer(computer),
  'computer.list': ({ computers }) => ({ computers: computers.assigned().map(describeComputer) }),
  async 'computer.hibernate'({ computer, precondition }, options) {
    requireAssignment(computer);
    return { state: await computer.lifecycle.hibernate(options, precondition) };
  },
  async 'computer.destroy'({ computer, users, precondition }, options) {
    // A User can have stored files without ever having had a Computer.
    const { registry } = users.of(computer.record.userId);
    if (options.purge && !computer.record.assignment) await registry.refresh();
    if (!options.purge || registry.roots.size === 0) requireAssignment(computer);
    return { state: await computer.lifecycle.destroy(options, precondition) };
  },
  async 'desktop.close'({ computer, precondition }, { botId }) {
    const backend = await computer.lifecycle.running();
    precondition();
    await backend?.desktops.close(botId);
    return {};
  },
} satisfies HandlersFor<'computer' | 'desktop'>;
