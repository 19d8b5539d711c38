/** Links to the daemon's pages. */
import { type Command, Option } from 'commander';
import { HOUR_MS } from '../../src/base/units.js';
import type { Client, Params } from '../../src/client/index.js';
import { duration, type TenantFlags, tenantCommand } from './arguments.js';
import { type ClientFlags, clientCommand, withClient } from './connect.js';
import { printable, report } from './output.js';

type ViewFlags = TenantFlags & Pick<Params<'viewer.open'>, 'scope' | 'name'> & { viewOnly?: boolean; ttl?: number };

/** The link has a token of its own, which keeps the admin token out of terminal scrollback and browser history. */
export async function dashboardLink(client: Client, ttlMs = 12 * HOUR_MS) {
  const [{ url }, { id, token, expiresAt }] = await Promise.all([
    client.daemon.status(),
    client.token.create({ label: 'Dashboard', ttlMs }),
  ]);
  return { id, url: `${url}/#${token}`, expiresAt };
}

export function addViewCommands(program: Command): void {
  tenantCommand(program, 'view')
    .description("wake a Bot's desktop, and print a link to watch it and take it over")
    .option('--view-only', 'a link that cannot take over')
    .addOption(
      new Option('--scope <scope>', "what a takeover holds: this desktop, or by default all of the User's").choices([
        'bot',
        'desktop-gui',
      ]),
    )
    .option('--ttl <duration>', 'such as 10m; an hour by default', duration)
    .option('--name <name>', "the person's, for those whom a takeover keeps out")
    .action(async (userId: string, flags: ViewFlags) => {
      const { bot: botId, fork: forkId, scope, ttl: ttlMs, name } = flags;
      const params = { userId, botId, forkId, scope, ttlMs, name, control: !flags.viewOnly, progress: !flags.json };
      const link = await withClient(flags, (client) =>
        client.presence.connect(params, { onItem: ({ message }) => console.error(message) }),
      );
      if (link.message && !flags.json) console.error(printable(link.message));
      report(flags, link, link.url);
    });

  clientCommand(program, 'dashboard')
    .description('print a link that opens the dashboard signed in')
    .option('--ttl <duration>', 'of its token; 12h by default', duration)
    .action(async (flags: ClientFlags & { ttl?: number }) => {
      const link = await withClient(flags, (client) => dashboardLink(client, flags.ttl));
      report(flags, link, link.url);
    });
}
