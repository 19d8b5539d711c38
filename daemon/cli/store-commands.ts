import type { Command } from 'commander';
import { type ClientFlags, clientCommand, withClient } from './connect.js';
import { inUnits, Meter } from './meter.js';
import { report, table } from './output.js';

export function addStoreCommands(program: Command): void {
  const store = program.command('store').description('check and tidy the store');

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
}
