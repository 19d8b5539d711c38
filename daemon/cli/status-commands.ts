/** The commands that show the daemon's health, its events, its usage and its audit log. */
import type { Command } from 'commander';
import type { Event } from '../../src/client/index.js';
import { USAGE_COLUMNS, unmeasuredNote } from '../../src/client/usage-table.js';
import { between, withPeriodOptions } from './arguments.js';
import { type ClientFlags, clientCommand, withClient } from './connect.js';
import { nameOf, printable, report, table, tableOr, warningLines } from './output.js';
import { stopRequested } from './signals.js';

const USER = ['[user]', "a User's id; by default all"] as const;

const pairs = (fields: object) =>
  Object.entries(fields)
    .map(
      ([name, value]) =>
        `${name}=${typeof value === 'string' && /^[\w.:-]+$/.test(value) ? value : JSON.stringify(value)}`,
    )
    .join(' ');

function lineOf({ cursor, at, type, ...fields }: Event): string {
  return printable(`${cursor}  ${at}  ${type}  ${pairs(fields)}`);
}

export function addStatusCommands(program: Command): void {
  clientCommand(program, 'status')
    .description("show the daemon's health and its outdated Computers; exits with 1 unless it is ready")
    .action(async (flags: ClientFlags) => {
      const status = await withClient(flags, (client) => client.daemon.status());
      const { version, startedAt, ready, providers, computers, runningMax, warnings, outdated } = status;
      const counts = Object.entries(computers).map(([state, count]) => `${count} ${state}`);
      const rows = [
        ['Daemon', `${ready ? 'ready' : 'NOT READY'}, version ${version}, since ${startedAt}`],
        ['Providers', providers.join(', ')],
        ['Computers', `${counts.join(', ') || 'none'}; at most ${runningMax} may run`],
        ...warningLines(warnings).map((line) => ['Warning', line]),
        ...outdated.map((computer) => ['Outdated', `${nameOf(computer)}: ${computer.parts.join(', ')}`]),
      ];
      report(flags, status, table(rows));
      process.exitCode = ready ? 0 : 1;
    });

  clientCommand(program, 'events')
    .description('print events as they happen, a line each, until Ctrl-C')
    .argument(...USER)
    .option('--after <cursor>', 'begin after this event; 0 is the oldest', between(0, Number.MAX_SAFE_INTEGER))
    .action((userId: string | undefined, flags: ClientFlags & { after?: number }) =>
      withClient(flags, (client) => {
        const print = async () => {
          for await (const event of client.events.watch({ userId, cursor: flags.after }))
            if (event.type !== 'watching') report(flags, event, lineOf(event));
        };
        return Promise.race([print(), stopRequested().then(() => {})]);
      }),
    );

  withPeriodOptions(clientCommand(program, 'usage'))
    .description('show what each User has used, waking nothing')
    .argument(...USER)
    .action(async (userId: string | undefined, flags: ClientFlags & { from?: string; to?: string }) => {
      const { users } = await withClient(flags, (client) =>
        client.usage.get({ userId, from: flags.from, to: flags.to }),
      );
      const rows = users.map((user) => [user.userId, ...USAGE_COLUMNS.map(({ field, show }) => show(user[field]))]);
      const header = ['USER', ...USAGE_COLUMNS.map(({ name }) => name.toUpperCase())];
      report(
        flags,
        { users },
        [tableOr('Nothing was used in that time.', header, rows), unmeasuredNote(users) ?? []].flat().join('\n'),
      );
    });

  clientCommand(program, 'audit')
    .description('list who took over, rebound or destroyed what, newest first')
    .argument(...USER)
    .option('--limit <rows>', '100 by default', between(1, 1000))
    .option('--before <number>', 'only entries older than this one', between(1, Number.MAX_SAFE_INTEGER))
    .action(async (userId: string | undefined, flags: ClientFlags & { limit?: number; before?: number }) => {
      const { limit, before } = flags;
      const result = await withClient(flags, (client) => client.audit.list({ userId, limit, before }));
      const rows = result.entries.map(
        ({ sequence, at, tokenId, tokenLabel, method, userId = '', botId = '', forkId, outcome, details }) => [
          `${sequence}`,
          at,
          tokenLabel ? `${tokenId} (${tokenLabel})` : tokenId,
          method,
          nameOf({ userId, forkId }),
          botId,
          outcome,
          pairs(details),
        ],
      );
      report(
        flags,
        result,
        tableOr('Nothing is on record.', ['NO.', 'TIME', 'TOKEN', 'METHOD', 'USER', 'BOT', 'OUTCOME', 'DETAILS'], rows),
      );
    });
}
