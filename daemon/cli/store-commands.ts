import type { Command } from 'commander';
import { ComputerError } from '../../src/protocol/errors.js';
import { loadConfig } from '../config/config.js';
import { type ClientFlags, clientCommand, withClient, withConfigFlags, withServiceDefault } from './connect.js';
import { inUnits, Meter } from './meter.js';
import { report, table } from './output.js';

interface ExportFlags extends ClientFlags {
  store?: string;
  key?: string;
  checkpoint?: string;
}

export function addStoreCommands(program: Command): void {
  const store = program.command('store').description('check, tidy and export the store');

  clientCommand(store, 'verify')
    .description('read every stored version and check it against its hash; exit with 1 if any is damaged')
    .argument('[user]', "a User's id; by default all")
    .action(async (userId: string | undefined, flags: ClientFlags) => {
      const result = await withClient(flags, (client) =>
        Meter.during((meter) =>
          client.store.verify({ userId, progress: true }, { onItem: ({ bytes }) => meter.reach(bytes) }),
        ),
      );
      const { users, roots, versions, bytes, damaged, damage } = result;
      const rows = damage.map((one) => [
        one.userId ?? '',
        one.root?.kind ?? '',
        one.path ?? '',
        one.generationId ?? '',
        one.detail,
      ]);
      const lines = rows.length > 0 ? [table([['USER', 'ROOT', 'PATH', 'GENERATION', 'DAMAGE'], ...rows])] : [];
      const counts = `Users: ${users}, roots: ${roots}, versions: ${versions}, read: ${inUnits(bytes)}.`;
      report(
        flags,
        result,
        [...lines, `${counts} ${damaged > 0 ? `Damaged: ${damaged}.` : 'Nothing is damaged.'}`].join('\n'),
      );
      if (damaged > 0) process.exitCode = 1;
    });

  clientCommand(store, 'collect')
    .description("expire a User's old versions and delete their bytes now")
    .argument('<user>', "the User's id")
    .action(async (userId: string, flags: ClientFlags) => {
      const result = await withClient(flags, (client) => client.store.collect({ userId }));
      report(flags, result, `Versions expired: ${result.expiredVersions}, blobs deleted: ${result.deletedBlobs}.`);
    });

  withConfigFlags(store.command('export'))
    .description('recover files with only the store and the key, and no daemon; exit with 1 if any is damaged')
    .argument('<directory>', 'where to write them; it must be empty or new')
    .argument('[user]', "a User's id; by default all")
    .option('--store <dir>', 'a disk store or a copy of a bucket, by default the configured store')
    .option('--key <file>', 'the secret key, by default the one in the state directory')
    .option('--checkpoint <id>', "this checkpoint of the User's, by default the newest")
    .option('--json', 'print the result, or the error, as JSON')
    .action(async (directory: string, userId: string | undefined, flags: ExportFlags) => {
      if (flags.checkpoint !== undefined && userId === undefined)
        throw new ComputerError('invalid-request', '--checkpoint needs a User.');
      // An export needs no engine, so a fault in Docker's own settings must not stop it.
      const config = loadConfig(withServiceDefault(flags), { ...process.env, DOCKER_CONTEXT: 'default' });
      const [{ exportStore }, { openForExport }] = await Promise.all([
        import('../../src/export/export.js'),
        import('../wiring/store.js'),
      ]);
      const result = await exportStore({
        ...(await openForExport(config, flags)),
        ...{ directory, userId, checkpointId: flags.checkpoint },
      });
      const { users, files, bytes, damage } = result;
      const rows = damage.map(({ path, detail }) => [path, detail]);
      const lines = rows.length > 0 ? [table([['PATH', 'DAMAGE'], ...rows])] : [];
      const verdict = rows.length > 0 ? `Damaged: ${rows.length}.` : 'Nothing is damaged.';
      report(
        flags,
        result,
        [...lines, `Users: ${users}, files: ${files}, written: ${inUnits(bytes)}. ${verdict}`].join('\n'),
      );
      if (rows.length > 0) process.exitCode = 1;
    });
}
