import type { Computer } from '../../src/computers/computer.js';
import type { TenantCall } from '../../src/computers/link/calls.js';
import type { PlacedCall } from '../../src/processes/command.js';
import { runCommand } from '../../src/processes/exec.js';
import { editFile, listFiles, openPort, readFile, writeFile } from '../../src/processes/live-files.js';
import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

export function processHandlers({
  processes,
  runs,
  gateway,
}: Pick<Services, 'processes' | 'runs' | 'gateway'>): HandlersFor<'exec' | 'process' | 'file' | 'port'> {
  const placed = (call: TenantCall & { computer: Computer }, { runId }: { runId?: string }): PlacedCall =>
    runId === undefined ? call : { ...call, workplace: runs.workplaceOf(call.computer, runId) };

  return {
    async 'exec.run'(call, params) {
      const startedAt = performance.now();
      const ran = await runCommand(placed(call, params), params, call);
      return { ...ran, refusedHosts: gateway.refusedSince(call.computer.record, startedAt) };
    },
    'process.launch': (call, params) => processes.launch(placed(call, params), params),
    'process.inspect': ({ computer }, params) => processes.inspect(computer, params),
    'process.wait': ({ computer, operation }, params) => processes.wait(computer, params, operation),
    'process.list': async ({ computer }, { botId }) => ({ processes: await processes.list(computer, botId) }),
    'process.stop': ({ computer, operation }, params) => processes.stop(computer, params, operation),
    'file.read': (call, params) => readFile(placed(call, params), params, call),
    'file.write': (call, params) => writeFile(placed(call, params), params, call.upload),
    'file.edit': (call, params) => editFile(placed(call, params), params),
    'file.list': (call, params) => listFiles(placed(call, params), params),
    'port.open': (call, params) => openPort(call, params, call.upload, call.sink),
  };
}
