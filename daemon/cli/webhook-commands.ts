/** `computerd webhook`. */
import type { Command } from 'commander';
import type { Params } from '../../src/client/index.js';
import { eventType } from '../../src/protocol/methods/events.js';
import { commaList } from './arguments.js';
import { type ClientFlags, clientCommand, withClient } from './connect.js';
import { printable, report, tableOr } from './output.js';

export function addWebhookCommands(program: Command): void {
  const webhooks = program.command('webhook').description('deliver events to URLs');

  clientCommand(webhooks, 'create')
    .description('register a URL, and print the secret that verifies its deliveries, this once')
    .argument('<url>', 'http or https')
    .option('--types <list>', `with commas, of ${eventType.options.join(', ')}`, commaList)
    .option('--user <id>', "only this User's events")
    .action(async (url: string, flags: ClientFlags & Pick<Params<'webhook.create'>, 'types'> & { user?: string }) => {
      const made = await withClient(flags, (client) =>
        client.webhook.create({ url, types: flags.types, userId: flags.user }),
      );
      if (!flags.json) console.error(`Its id is ${made.id}.`);
      report(flags, made, made.secret);
    });

  clientCommand(webhooks, 'ls')
    .description('list the webhooks, and how their deliveries go')
    .action(async (flags: ClientFlags) => {
      const result = await withClient(flags, (client) => client.webhook.list());
      const rows = result.webhooks.map(({ id, url, userId = '', types = ['all'], pending, dropped, failure }) => [
        ...[id, url, userId, types.join(','), `${pending}`, `${dropped}`],
        failure ? `since ${failure.since}: ${failure.message}` : '',
      ]);
      report(
        flags,
        result,
        tableOr('No webhooks.', ['ID', 'URL', 'USER', 'TYPES', 'PENDING', 'DROPPED', 'FAILING'], rows),
      );
    });

  clientCommand(webhooks, 'delete')
    .alias('rm')
    .description('delete a webhook, with the events that wait for it')
    .argument('<id>', 'from `webhook ls`')
    .action(async (id: string, flags: ClientFlags) => {
      report(flags, await withClient(flags, (client) => client.webhook.delete({ id })), `Deleted ${printable(id)}.`);
    });
}
