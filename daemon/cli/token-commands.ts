/** `computerd token`. */
import type { Command } from 'commander';
import type { Scope } from '../../src/client/index.js';
import { scopes } from '../../src/protocol/scopes.js';
import { commaList, duration } from './arguments.js';
import { type ClientFlags, clientCommand, withClient } from './connect.js';
import { printable, report, tableOr } from './output.js';

type CreateFlags = ClientFlags & {
  user?: string;
  bot?: string;
  fork?: string;
  scopes?: Scope[];
  ttl?: number;
  label?: string;
};

export function addTokenCommands(program: Command): void {
  const tokens = program.command('token').description('make, list and revoke tokens');

  clientCommand(tokens, 'create')
    .description('make a token and print it, this once')
    .option('--user <id>', 'for this User only; without it the token is an admin')
    .option('--bot <id>', 'for this Bot of the User only')
    .option('--fork <id>', 'for that Bot on this fork only')
    .option('--scopes <list>', `with commas, of ${Object.keys(scopes).join(', ')}`, commaList)
    .option('--ttl <duration>', 'such as 12h or 30d; by default it never expires', duration)
    .option('--label <text>', 'shown in the list and in the audit log')
    .action(async (flags: CreateFlags) => {
      const { user: userId, bot: botId, fork: forkId, ttl: ttlMs, label } = flags;
      const made = await withClient(flags, (client) =>
        client.token.create({ userId, botId, forkId, scopes: flags.scopes, ttlMs, label }),
      );
      if (!flags.json) console.error(`Its id is ${made.id}.`);
      report(flags, made, made.token);
    });

  clientCommand(tokens, 'ls')
    .description('list the tokens, but for the admin token')
    .option('--user <id>', "only this User's")
    .action(async (flags: ClientFlags & { user?: string }) => {
      const result = await withClient(flags, (client) => client.token.list({ userId: flags.user }));
      const rows = result.tokens.map(({ id, userId = '', botId = '', expiresAt = 'never', label = '', scopes }) => [
        id,
        userId,
        botId,
        expiresAt,
        label,
        scopes.join(','),
      ]);
      report(flags, result, tableOr('No tokens.', ['ID', 'USER', 'BOT', 'EXPIRES', 'LABEL', 'SCOPES'], rows));
    });

  clientCommand(tokens, 'revoke')
    .description('end a token, with its calls and connections')
    .argument('<id>', 'from `token ls`')
    .action(async (id: string, flags: ClientFlags) => {
      report(flags, await withClient(flags, (client) => client.token.revoke({ id })), `Revoked ${printable(id)}.`);
    });
}
