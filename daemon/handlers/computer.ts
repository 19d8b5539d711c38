import { abortable, within } from '../../src/base/async.js';
import { SECOND_MS } from '../../src/base/units.js';
import { assignmentOf, type Computer, describeComputer } from '../../src/computers/computer.js';
import { problemsOf } from '../../src/computers/problems.js';
import { requireAssignment } from '../../src/computers/record.js';
import { workplaceOf } from '../../src/processes/command.js';
import type { Method } from '../../src/protocol/method.js';
import type { ComputerOverview } from '../../src/protocol/methods/computer.js';
import { methods } from '../../src/protocol/methods.js';
import type { Services } from '../wiring/types.js';
import { enforceNetwork } from './network.js';
import type { Handlers, HandlersFor } from './types.js';

const CAPABILITIES = Object.values<Method>(methods).flatMap(({ capability }) => capability ?? []);

/** `computer.get` answers without the checkpoints if the store takes longer. */
const STORE_MS_MAX = 2 * SECOND_MS;

export function computerHandlers({
  computers,
  workspace,
  runs,
  rebuilds,
  checkpoints,
  purges,
  gateway,
}: Pick<Services, 'gateway' | 'computers' | 'workspace' | 'runs' | 'rebuilds' | 'checkpoints' | 'purges'>): Omit<
  HandlersFor<'computer'> & Pick<Handlers, 'desktop.close'>,
  'computer.doctor'
> {
  const overviewOf = (computer: Computer): ComputerOverview => {
    const sync = workspace.syncStateOf(computer);
    const problems = problemsOf(computer.record, sync, rebuilds.latestOfRecipe(computer));
    return { ...describeComputer(computer), activeRuns: runs.countActive(computer), sync, problems };
  };

  return {
    async 'computer.open'(call) {
      const { computer, backend, tenant, desktop, principal, operation } = call;
      const { botId, directory, display } = tenant;
      return {
        attachmentId: computer.attachments.add({ botId, tokenId: principal.id }).attachmentId,
        assignment: assignmentOf(computer),
        cwd: workplaceOf(call).directory,
        backendGeneration: backend.generation,
        tenant: { botId, directory, display },
        screen: desktop?.size ?? backend.desktops.size,
        sync: await abortable(workspace.syncTenant(backend, botId, operation.startedAt), operation.signal),
        capabilities: [...CAPABILITIES, ...backend.capabilities],
      };
    },
    async 'computer.assign'(call, params) {
      const { precondition } = call;
      const computer = (await purges.catchUp(call.computer, call)) ? await computers.of(params.userId) : call.computer;
      const { providerId, generation } = await rebuilds.assign(computer, params, precondition);
      await enforceNetwork({ gateway, computers }, params.userId);
      return { providerId, generation };
    },
    async 'computer.rebind'({ computer, precondition }) {
      return { backendGeneration: (await computer.lifecycle.rebind(precondition)).generation };
    },
    async 'computer.reprovision'({ computer, precondition }, params) {
      requireAssignment(computer);
      const outcome = await rebuilds.reprovision(computer, params, precondition);
      await enforceNetwork({ gateway, computers }, params.userId);
      return outcome;
    },
    'computer.get': async ({ computer }, { limit }) => ({
      ...overviewOf(computer),
      installed: await computer.installs.list(computer.lifecycle.backend),
      lineage: computer.lineage.recent(limit),
      attachments: computer.attachments.recent(limit),
      runs: runs.list(computer, { limit }),
      reprovisions: rebuilds.recent(computer, limit),
      checkpoints: await within(STORE_MS_MAX, checkpoints.list(computer.record, limit), () => undefined).catch(
        () => undefined,
      ),
    }),
    'computer.list'(_, params) {
      const page = computers.page(params);
      return { computers: page.computers.map(overviewOf), cursor: page.cursor };
    },
    async 'computer.hibernate'({ computer, precondition }, options) {
      requireAssignment(computer);
      return { state: await computer.lifecycle.hibernate(options, precondition) };
    },
    async 'computer.destroy'(call, { force, purge }) {
      if (purge) return purges.purge(call.computer, force, call).then(() => ({ state: 'destroyed' }));
      requireAssignment(call.computer);
      return call.computer.lifecycle.destroy({ force, purge }, call.precondition);
    },
    async 'desktop.close'({ computer, precondition }, { botId }) {
      const backend = computer.lifecycle.guest && (await computer.lifecycle.adopt());
      precondition();
      await backend?.desktops.close(botId);
      return {};
    },
  };
}
