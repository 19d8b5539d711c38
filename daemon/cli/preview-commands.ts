/** `computerd preview`. */
import type { Command } from 'commander';
import { type ComputerFlags, computerCommand, duration, type TenantFlags, tenantCommand } from './arguments.js';
import { withClient } from './connect.js';
import { printable, report, tableOr } from './output.js';

export function addPreviewCommands(program: Command): void {
  const previews = program
    .command('preview')
    .description('make, list and revoke links to a server or a file in a Computer');

  tenantCommand(previews, 'open')
    .description('print a link that anyone who has it can use')
    .argument('<port-or-path>', 'such as 5173 or report.pdf; write ./2027 for a file that is named like a port')
    .option('--ttl <duration>', 'such as 10m or 7d; an hour by default', duration)
    .action(async (userId: string, target: string, flags: TenantFlags & { ttl?: number }) => {
      const params = { userId, botId: flags.bot, forkId: flags.fork, ttlMs: flags.ttl };
      const to = /^\d+$/.test(target) ? { port: Number(target) } : { path: target };
      const link = await withClient(flags, (client) => client.preview.open({ ...params, ...to }));
      if (link.message && !flags.json) console.error(link.message);
      report(flags, link, link.url);
    });

  computerCommand(previews, 'ls')
    .description('list the links')
    .action(async (userId: string, flags: ComputerFlags) => {
      const result = await withClient(flags, (client) => client.preview.list({ userId, forkId: flags.fork }));
      const rows = result.previews.map(({ id, port, path, expiresAt, url }) => [id, path ?? `${port}`, expiresAt, url]);
      report(flags, result, tableOr('No previews.', ['ID', 'TO', 'EXPIRES', 'URL'], rows));
    });

  computerCommand(previews, 'revoke')
    .description('end a link, with its connections')
    .argument('<id>', 'from `preview ls`')
    .action(async (userId: string, id: string, flags: ComputerFlags) => {
      const result = await withClient(flags, (client) => client.preview.revoke({ userId, id, forkId: flags.fork }));
      report(flags, result, `Revoked ${printable(id)}.`);
    });
}
