/** The commands that install the service, and that drain, back up and restore a host. */
import type { Command } from 'commander';
import { SECOND_MS } from '../../src/base/units.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { loadConfig } from '../config/config.js';
import { SERVICE_CONFIG, SERVICE_STATE_DIRECTORY } from '../config/state-directory.js';
import { between } from './arguments.js';
import { type ClientFlags, clientCommand, withClient, withConfigFlags, withServiceDefault } from './connect.js';
import { nameOf, printable, report, terminalProgress, warningLines } from './output.js';

const JSON_OPTION = ['--json', 'print the result, or the error, as JSON'] as const;

type DrainFlags = ClientFlags & { resume?: boolean; grace: number; checkpoint?: boolean; force?: boolean };

export function addServiceCommands(program: Command): void {
  const service = program.command('service').description('run the daemon under systemd');
  const progress = terminalProgress();

  service
    .command('install')
    .description('install the service, or restart it on this version, and wait until it is ready')
    .option(...JSON_OPTION)
    .action(async (flags: ClientFlags) => {
      const result = await (await import('../service/install.js')).install(progress).finally(progress.done);
      const lines = [
        `computerd is serving on ${result.url}.`,
        `Its configuration is ${SERVICE_CONFIG}, and its token ${SERVICE_STATE_DIRECTORY}/admin-token.`,
      ];
      report(flags, result, [...lines, ...warningLines(result.warnings)].join('\n'));
    });

  service
    .command('uninstall')
    .description('stop and remove the service; its data and its Computers stay, so drain it first')
    .option(...JSON_OPTION)
    .action(async (flags: ClientFlags) => {
      const result = await (await import('../service/install.js')).uninstall(progress).finally(progress.done);
      const kept = `Its user, ${SERVICE_CONFIG}, ${SERVICE_STATE_DIRECTORY} and the Computers are still there.`;
      report(flags, result, result.removed ? `Removed the service. ${kept}` : 'The service is not installed.');
    });

  clientCommand(program, 'drain')
    .description('refuse new work and hibernate every Computer; exits with 1 if one could not')
    .option('--grace <seconds>', 'how long to wait for busy and leased Computers', between(0, 3600), 30)
    .option('--checkpoint', 'also checkpoint each, so that a new host gets all of its files')
    .option('--force', 'go on even if some durable files could not be stored')
    .option('--resume', 'instead, take work again')
    .action(drain);

  withConfigFlags(program.command('backup'))
    .description("write the daemon's tokens, key, state and disk store to one file; keep it secret")
    .argument('<file>', 'a .tar.gz that does not exist yet')
    .option('--no-store', 'leave a disk store out, which needs no drain')
    .option(...JSON_OPTION)
    .action(async (file: string, given: ClientFlags & { store: boolean }) => {
      const flags = withServiceDefault(given);
      const { backUp } = await import('../service/backup.js');
      const options = { withStore: flags.store, requireQuiet: () => requireDrained(flags), progress };
      const made = await backUp(loadConfig(flags), file, options).finally(progress.done);
      report(
        flags,
        made,
        `Saved ${printable(file)}, ${made.hasStore ? 'with' : 'without'} the store. It holds the secret key and the admin token.`,
      );
    });

  withConfigFlags(program.command('restore'))
    .description('unpack a backup into an empty state directory')
    .argument('<file>', 'from `computerd backup`')
    .option(...JSON_OPTION)
    .action(async (file: string, flags: ClientFlags) => {
      const config = loadConfig(withServiceDefault(flags));
      const found = await (await import('../service/backup.js')).restore(config, file, progress).finally(progress.done);
      const store =
        found.hasStore && config.store.type === 'disk'
          ? ` Its store is in ${config.store.path}.`
          : ' It holds no store, so configure the one that it was used with.';
      report(flags, found, `Restored the backup of ${found.createdAt} to ${config.stateDir}.${store}`);
    });
}

async function drain(flags: DrainFlags): Promise<void> {
  if (flags.resume)
    return report(flags, await withClient(flags, (client) => client.daemon.resume()), 'The daemon takes work again.');
  const { checkpoint, force } = flags;
  const result = await withClient(flags, (client) =>
    client.daemon.drain({ graceMs: Math.round(flags.grace * SECOND_MS), checkpoint, force }),
  );
  const failures = result.failures.map((failure) => printable(`${nameOf(failure)}: ${failure.error.message}`));
  report(
    flags,
    result,
    [
      `Hibernated ${result.hibernated}. The daemon takes no work until \`computerd drain --resume\` or a restart.`,
      ...failures,
    ].join('\n'),
  );
  if (failures.length > 0) process.exitCode = 1;
}

async function requireDrained(flags: ClientFlags): Promise<void> {
  const { warnings, computers } = await withClient(flags, (client) => client.daemon.status());
  const isAtRest = Object.keys(computers).every((state) =>
    ['unprovisioned', 'hibernated', 'lost', 'destroyed'].includes(state),
  );
  if (isAtRest && warnings.some(({ name }) => name === 'draining')) return;
  throw new ComputerError('conflict', 'The daemon is writing to its store, so a copy of that would not be whole.', {
    hint: 'Run `computerd drain` or stop it first, or pass --no-store.',
  });
}
