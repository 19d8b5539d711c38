#!/usr/bin/env node
import { Command } from 'commander';
import { ComputerError, codeOf } from '../src/protocol/errors.js';
import { addAgentCommands } from './cli/agent-commands.js';
import { addBrowserCommands } from './cli/browser-commands.js';
import { addCheckpointCommands } from './cli/checkpoint-commands.js';
import { addComputerCommands } from './cli/computer-commands.js';
import { addCopyCommands } from './cli/copy-commands.js';
import { addDoctorCommand } from './cli/doctor.js';
import { addFilesCommands } from './cli/files-commands.js';
import { addForkCommands } from './cli/fork-commands.js';
import { resolveForkNames } from './cli/fork-names.js';
import { addForwardCommand } from './cli/forward.js';
import { addHostCommands } from './cli/host-commands.js';
import { addNetworkCommands } from './cli/network-commands.js';
import { reportError } from './cli/output.js';
import { addPreviewCommands } from './cli/preview-commands.js';
import { addProcessCommands } from './cli/process-commands.js';
import { addRecipeCommands } from './cli/recipe-commands.js';
import { addRunCommands } from './cli/run-commands.js';
import { addServiceCommands } from './cli/service-commands.js';
import { addShellCommand } from './cli/shell.js';
import { addStatusCommands } from './cli/status-commands.js';
import { addStoreCommands } from './cli/store-commands.js';
import { addTimelineCommands } from './cli/timeline-commands.js';
import { addTokenCommands } from './cli/token-commands.js';
import { addViewCommands } from './cli/view-commands.js';
import { addWebhookCommands } from './cli/webhook-commands.js';
import { VERSION } from './setup/assets.js';

// `computerd ls | head -1` is no failure.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));

const end = process.argv.indexOf('--');
const json = process.argv.slice(0, end < 0 ? undefined : end).includes('--json');

const program = new Command('computerd')
  .description('Give AI agents computers: a container for each User, and a desktop for each Bot.')
  .version(VERSION)
  .configureOutput({
    outputError: (text, write) =>
      json ? reportError(new ComputerError('invalid-request', text.replace(/^error: /, '').trim()), true) : write(text),
  })
  .showHelpAfterError('Add --help to see the usage.')
  .addHelpText(
    'after',
    '\nFirst steps:\n  computerd setup\n  computerd demo\n  computerd serve\n  computerd dashboard',
  );
addHostCommands(program);
addServiceCommands(program);
addStatusCommands(program);
addTokenCommands(program);
addWebhookCommands(program);
addComputerCommands(program);
addShellCommand(program);
addProcessCommands(program);
addCopyCommands(program);
addBrowserCommands(program);
addViewCommands(program);
addAgentCommands(program);
addForwardCommand(program);
addPreviewCommands(program);
addTimelineCommands(program);
addNetworkCommands(program);
addFilesCommands(program);
addRecipeCommands(program);
addRunCommands(program);
addCheckpointCommands(program);
addForkCommands(program);
addStoreCommands(program);
addDoctorCommand(program);
resolveForkNames(program);

await program.parseAsync().catch((error: unknown) => {
  reportError(error, json);
  process.exitCode = 1;
});

// The exit is explicit, since a hung engine may hold a socket open. Writes to a pipe are asynchronous, so output is
// flushed first.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
);
process.exit();
