/** `computerd checkpoint`. */
import type { Command } from 'commander';
import { type ComputerFlags, computerCommand, limitOption, userCommand } from './arguments.js';
import { type ClientFlags, withClient } from './connect.js';
import { inUnits } from './meter.js';
import { report, tableOr } from './output.js';

const ID = ['<checkpoint>', 'from `checkpoint create` or `checkpoint ls`'] as const;

export function addCheckpointCommands(program: Command): void {
  const checkpoints = program.command('checkpoint').description('save and restore /workspace and the home directory');

  computerCommand(checkpoints, 'create')
    .description('make a checkpoint and print its id; processes stand still meanwhile')
    .option('--label <text>', 'what it holds')
    .action(async (userId: string, flags: ComputerFlags & { label?: string }) => {
      const { fork: forkId, label } = flags;
      const made = await withClient(flags, (client) => client.checkpoint.create({ userId, forkId, label }));
      if (!flags.json)
        console.error(`It holds ${inUnits(made.bytes)}, and added ${inUnits(made.storedBytes)} to the store.`);
      report(flags, made, made.checkpointId);
    });

  computerCommand(checkpoints, 'ls')
    .description('list the checkpoints, newest first')
    .addOption(limitOption())
    .action(async (userId: string, flags: ComputerFlags & { limit?: number }) => {
      const { fork: forkId, limit } = flags;
      const result = await withClient(flags, (client) => client.checkpoint.list({ userId, forkId, limit }));
      const rows = result.checkpoints.map(
        ({ checkpointId, parentId = '', createdAt, reason, bytes, storedBytes, label = '' }) => [
          checkpointId,
          parentId,
          createdAt,
          reason,
          inUnits(bytes),
          inUnits(storedBytes),
          label,
        ],
      );
      report(
        flags,
        result,
        tableOr('No checkpoints.', ['CHECKPOINT', 'PARENT', 'MADE', 'REASON', 'SIZE', 'ADDED', 'LABEL'], rows),
      );
    });

  userCommand(checkpoints, 'restore')
    .description('go back to a checkpoint; durable files are not rolled back')
    .argument(...ID)
    .option('--force', 'go on even if the present files cannot be saved')
    .action(async (userId: string, checkpointId: string, flags: ClientFlags & { force?: boolean }) => {
      const result = await withClient(flags, (client) =>
        client.checkpoint.restore({ userId, checkpointId, force: flags.force }),
      );
      const undo = result.replacedCheckpointId ? ` What it replaced is in ${result.replacedCheckpointId}.` : '';
      report(flags, result, `Restored ${checkpointId}: generation ${result.backendGeneration}.${undo}`);
    });

  userCommand(checkpoints, 'rm')
    .description('delete a checkpoint')
    .argument(...ID)
    .action(async (userId: string, checkpointId: string, flags: ClientFlags) => {
      const result = await withClient(flags, (client) => client.checkpoint.delete({ userId, checkpointId }));
      report(flags, result, `Deleted ${checkpointId}.`);
    });
}
