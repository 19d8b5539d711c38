/** `computerd run`: tasks that share a Computer. */
import { type Command, Option } from 'commander';
import type { Params, Result } from '../../src/client/index.js';
import { type ComputerFlags, computerCommand, limitOption, type TenantFlags, tenantCommand } from './arguments.js';
import { withClient } from './connect.js';
import { printable, report, reportDiff, table, tableOr } from './output.js';

const OUTCOMES = ['finished', 'failed', 'cancelled'];

export function addRunCommands(program: Command): void {
  const runs = program.command('run').description("keep tasks on one Computer out of each other's edits");
  const ofRun = (name: string) => computerCommand(runs, name).argument('<run>', 'from `run start` or `run ls`');

  tenantCommand(runs, 'start')
    .description('begin a run and print its id, for `exec --run`')
    .addOption(
      new Option('--mode <mode>', 'a write run gets worktrees of its own').choices(['read', 'write']).default('write'),
    )
    .option('--label <text>', 'what it is for')
    .option('--no-ignored-files', 'do not copy what git ignores, such as node_modules')
    .action(
      async (userId: string, flags: TenantFlags & Pick<Params<'run.start'>, 'mode' | 'label' | 'ignoredFiles'>) => {
        const { bot: botId, fork: forkId, mode, label, ignoredFiles } = flags;
        const result = await withClient(flags, (client) =>
          client.run.start({ userId, botId, forkId, mode, label, ignoredFiles }),
        );
        if (!flags.json) console.error(`Its commands start in ${printable(result.workspace.defaultCwd)}.`);
        report(flags, result, result.run.runId);
      },
    );

  ofRun('finish')
    .description('end a run, keeping its files')
    .addOption(new Option('--outcome <outcome>', 'finished by default').choices(OUTCOMES))
    .option('--reason <text>', 'why it ended so')
    .action(
      async (
        userId: string,
        runId: string,
        flags: ComputerFlags & Pick<Params<'run.finish'>, 'outcome' | 'reason'>,
      ) => {
        const { fork: forkId, outcome, reason } = flags;
        const result = await withClient(flags, (client) =>
          client.run.finish({ userId, forkId, runId, outcome, reason }),
        );
        report(flags, result, `${runId} ${result.replayed ? 'had already' : 'has'} ended: ${result.run.status}.`);
      },
    );

  computerCommand(runs, 'ls')
    .description('list the runs, newest first')
    .addOption(new Option('--status <status>', 'only these').choices(['active', ...OUTCOMES]))
    .addOption(limitOption())
    .action(async (userId: string, flags: ComputerFlags & Pick<Params<'run.list'>, 'status' | 'limit'>) => {
      const { fork: forkId, status, limit } = flags;
      const result = await withClient(flags, (client) => client.run.list({ userId, forkId, status, limit }));
      const rows = result.runs.map((run) => [
        run.runId,
        run.mode,
        run.status,
        run.botId,
        run.startedAt,
        run.label ?? '',
      ]);
      report(flags, result, tableOr('No runs.', ['RUN', 'MODE', 'STATUS', 'BOT', 'STARTED', 'LABEL'], rows));
    });

  ofRun('receipt')
    .description('show who ran it, on what, and how it ended')
    .action(async (userId: string, runId: string, flags: ComputerFlags) => {
      const receipt = await withClient(flags, (client) => client.run.receipt({ userId, forkId: flags.fork, runId }));
      report(flags, receipt, table(rowsOf(receipt)));
    });

  ofRun('diff')
    .description('print what a write run has changed, as a patch')
    .action(async (userId: string, runId: string, flags: ComputerFlags) => {
      reportDiff(flags, await withClient(flags, (client) => client.run.diff({ userId, forkId: flags.fork, runId })));
    });

  ofRun('prune')
    .description("delete an ended run's files; its commits and its receipt stay")
    .action(async (userId: string, runId: string, flags: ComputerFlags) => {
      const result = await withClient(flags, (client) => client.run.prune({ userId, forkId: flags.fork, runId }));
      report(flags, result, `Pruned ${runId}.`);
    });
}

function commitRows(verb: string, checkouts: Result<'run.receipt'>['baseSnapshot'] = []): string[][] {
  return checkouts.flatMap(({ name, headSha = 'no commit', snapshotSha = headSha }) => [
    [`${name} ${verb} at`, headSha],
    ['', snapshotSha === headSha ? '' : `${snapshotSha} has its files then, uncommitted ones too`],
  ]);
}

function rowsOf(receipt: Result<'run.receipt'>): string[][] {
  const {
    label = '',
    status,
    reason = '',
    actor,
    mode,
    isolation,
    workspaceDir,
    workspaceRef = '',
    durationMs,
  } = receipt;
  return [
    ['Label', label],
    ['Status', durationMs === undefined ? status : `${status} after ${durationMs} ms`],
    ['Reason', reason],
    ['Actor', `the Bot ${actor.botId}, with the token ${actor.tokenId}`],
    ['Mode', `${mode}, ${isolation}`],
    ['Directory', workspaceDir],
    ['Branch', workspaceRef],
    ...commitRows('began', receipt.baseSnapshot),
    ...commitRows('ended', receipt.finalSnapshot),
    ...receipt.events.map(({ type, at }) => [at, type]),
  ].filter(([, value]) => value);
}
