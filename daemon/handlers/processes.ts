import { runCommand } from '../../src/processes/exec.js';
import { openPort, readFile, writeFile } from '../../src/processes/live-files.js';
import type { HandlersFor } from './types.js';

export const processHandlers = {
  'exec.run': (call, params) => runCommand(call, params, call.sink),
  'process.launch': (call, params) => call.processes.launch(call, params),
  'process.inspect': ({ processes, computer }, params) => processes.inspect(computer, params),
  'process.list': async ({ processes, computer }, { botId }) => ({ processes: await processes.list(computer, botId) }),
  'process.stop': ({ processes, computer, operation }, params) => processes.stop(computer, params, operation),
  'file.read': (call, params) => readFile(call, params, call.sink),
  'file.write': (call, params) => writeFile(call, params, call.upload),
  'file.list': ({ desktop: { link, tenant }, operation: { signal } }, { path, offset, length }) =>
    link.call('file.list', { directory: tenant.directory, path, offset, length }, { signal }),
  'port.open': (call, params) => openPort(call, params, call.upload, call.sink),
} satisfies HandlersFor<'exec' | 'process' | 'file' | 'port'>;
