/** `computerd upload` and `download`: any path on the live Computer. */
import { basename, posix, resolve } from 'node:path';
import type { Command } from 'commander';
import { download, type LiveTransfer, upload } from '../../src/folders/live.js';
import { invalidField } from '../../src/protocol/errors.js';
import { idsOf, runOption, type TenantFlags, tenantCommand } from './arguments.js';
import { withClient } from './connect.js';
import { copiedLine, Meter } from './meter.js';
import { report } from './output.js';
import { withoutSlash } from './root-arguments.js';

type Flags = TenantFlags & { run?: string; force?: boolean };

const ON_COMPUTER = 'absolute, from ~, or relative to where commands start';

function copying<T>(userId: string, flags: Flags, work: (transfer: LiveTransfer) => Promise<T>): Promise<T> {
  const where = { ...idsOf(userId, flags), runId: flags.run };
  return withClient(flags, (client) => Meter.during((progress) => work({ client, where, progress })));
}

export function addCopyCommands(program: Command): void {
  tenantCommand(program, 'upload')
    .description('copy a file or a folder of this machine to the live Computer')
    .argument('<local>', 'a file or a folder')
    .argument('[path]', `${ON_COMPUTER}; with a final slash, the directory to put it in`)
    .addOption(runOption())
    .action(async (userId: string, local: string, given: string | undefined, flags: Flags) => {
      const path = given === undefined || given.endsWith('/') ? (given ?? './') + basename(resolve(local)) : given;
      const entries = await copying(userId, flags, (transfer) => upload(transfer, local, path));
      report(flags, { path, entries }, copiedLine('Wrote', path, entries));
    });

  tenantCommand(program, 'download')
    .description('copy a file or a folder of the live Computer to this machine')
    .argument('<path>', ON_COMPUTER, withoutSlash)
    .argument('[local]', 'by default its name, here')
    .addOption(runOption())
    .option('--force', 'replace a local file')
    .action(async (userId: string, path: string, given: string | undefined, flags: Flags) => {
      const local = given ?? posix.basename(path);
      if (given === undefined && ['', '.', '..', '~'].includes(local))
        throw invalidField('local', `is needed, since ${path} gives no name`);
      const entries = await copying(userId, flags, (transfer) => download(transfer, path, local, flags.force));
      report(flags, { path: local, entries }, copiedLine('Saved', local, entries));
    });
}
