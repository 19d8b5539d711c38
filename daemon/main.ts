#!/usr/bin/env node
import { setMaxListeners } from 'node:events';
import { Command } from 'commander';
import { codeOf } from '../src/protocol/errors.js';
import { VERSION } from './assets.js';
import { addComputerCommands } from './cli/computer-commands.js';
import { addHostCommands } from './cli/host-commands.js';
import { reportError } from './cli/output.js';

// Every call in flight listens to the signal of its link or handle.
setMaxListeners(0);

// `computerd ls | head -1` is no failure.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));

const program = new Command('computerd')
  .description('Give AI agents computers: a container for each User, and a desktop for each Bot.')
  .version(VERSION)
  .showHelpAfterError('Add --help to see the usage.')
  .addHelpText('after', '\nFirst steps:\n  computerd setup\n  computerd demo\n  computerd serve');
addHostCommands(program);
addComputerCommands(program);

let json = false;
program.hook('preAction', (_, command) => {
  json = command.opts().json === true;
});
await program.parseAsync().catch((error: unknown) => {
  reportError(error, json);
  process.exitCode = 1;
});

// An engine that hangs may still hold a socket open. Output is flushed first, since a pipe takes it asynchronously.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
);
process.exit();
