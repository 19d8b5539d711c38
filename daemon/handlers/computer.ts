import { describeComputer, requireAssignment } from '../../src/computers/computer.js';
import type { HandlersFor } from './types.js';

const CAPABILITIES = ['screen', 'input', 'exec', 'workspace'];

export const computerHandlers = {
  'computer.open'({ computer, desktop }) {
    const { providerId, generation } = requireAssignment(computer);
    const { botId, directory, display } = desktop.tenant;
    return {
      assignment: { providerId, generation },
      backendGeneration: desktop.backendGeneration,
      tenant: { botId, directory, display },
      screen: desktop.size,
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
  'computer.get': ({ computer }) => describeComputer(computer),
  'computer.list': ({ computers }) => ({ computers: computers.assigned().map(describeComputer) }),
  async 'computer.hibernate'({ computer, precondition }, options) {
    requireAssignment(computer);
    return { state: await computer.lifecycle.hibernate(options, precondition) };
  },
  async 'computer.destroy'({ computer, precondition }, options) {
    requireAssignment(computer);
    return { state: await computer.lifecycle.destroy(options, precondition) };
  },
  async 'desktop.close'({ computer }, { botId }) {
    await (await computer.lifecycle.adopt())?.desktops.close(botId);
    return {};
  },
} satisfies HandlersFor<'computer' | 'desktop'>;
