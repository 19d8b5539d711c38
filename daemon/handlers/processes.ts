import type { DesktopCall } from '../../src/computers/admission.js';
import type { Computer } from '../../src/computers/computer.js';
import type { PlacedCall } from '../../src/processes/command.js';
import { runCommand } from '../../src/processes/exec.js';
import { listFiles, openPort, readFile, writeFile } from '../../src/processes/live-files.js';
import type { HandlersFor, Services } from './types.js';

function placed(call: DesktopCall & Services & { computer: Computer }, { runId }: { runId?: string }): PlacedCall {
  return runId === undefined ? call : { ...call, workplace: call.runs.workplaceOf(call.computer, runId) };
}

export const processHandlers = {
  'exec.run': (call, params) => runCommand(placed(call, params), params, call),
  'process.launch': (call, params) => call.processes.launch(placed(call, params), params),
  'process.inspect': ({ processes, computer }, params) => processes.inspect(computer, params),
  'process.list': async ({ processes, computer }, { botId }) => ({ processes: await processes.list(computer, botId) }),
  'process.stop': ({ processes, computer, operation }, params) => processes.stop(computer, params, operation),
  'file.read': (call, params) => readFile(placed(call, params), params, call),
  'file.write': (call, params) => writeFile(placed(call, params), params, call.upload),
  'file.list': (call, params) => listFiles(placed(call, params), params),
  'port.open': (call, params) => openPort(call, params, call.upload, call.sink),
} satisfies HandlersFor<'exec' | 'process' | 'file' | 'port'>;
