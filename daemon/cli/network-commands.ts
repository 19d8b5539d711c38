/** `computerd network` and `computerd secret`. */
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import { filesize } from 'filesize';
import { decodeText } from '../../src/base/text.js';
import type { Result } from '../../src/client/index.js';
import { authorityOf } from '../../src/protocol/hosts.js';
import { type ComputerFlags, computerCommand, userCommand } from './arguments.js';
import { type ClientFlags, withClient } from './connect.js';
import { printable, report, tableOr } from './output.js';

const REBOUND = ' The Computer got a new container, to go through the gateway.';

const splitList = (words: string[]) => words.flatMap((word) => word.split(/[\s,]+/)).filter(Boolean);

function describe({ network, rebound }: Result<'network.configure'>): string {
  const reach = typeof network === 'object' ? network.allow.join(', ') : network === 'default' && 'any public host';
  return `The Computer may reach ${reach || 'nothing'}.${rebound ? REBOUND : ''}`;
}

/** From stdin, since other users of the machine can read a command line. On a terminal it is not shown. */
async function readValue(name: string): Promise<string> {
  if (!process.stdin.isTTY) return decodeText(await buffer(process.stdin));
  const output = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output, terminal: true });
  lines.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  process.stderr.write(`The value of ${printable(name)}: `);
  return lines.question('').finally(() => {
    lines.close();
    process.stderr.write('\n');
  });
}

export function addNetworkCommands(program: Command): void {
  const network = program.command('network').description('say which hosts a Computer may reach, and see which it has');
  const configure = async (userId: string, allow: string[] | null, flags: ClientFlags) => {
    const result = await withClient(flags, (client) => client.network.configure({ userId, allow }));
    report(flags, result, describe(result));
  };

  userCommand(network, 'allow')
    .description('replace the allow-list; with no hosts, everything is refused')
    .argument('[hosts...]', "such as example.com, '*.example.com' or example.com:22")
    .action((userId: string, hosts: string[], flags: ClientFlags) => configure(userId, splitList(hosts), flags));

  userCommand(network, 'lift')
    .description('remove the allow-list')
    .action((userId: string, flags: ClientFlags) => configure(userId, null, flags));

  computerCommand(network, 'log')
    .description('list what was reached through the gateway, and what was refused')
    .action(async (userId: string, flags: ComputerFlags) => {
      const result = await withClient(flags, (client) => client.network.log({ userId, forkId: flags.fork }));
      const rows = result.entries.map((entry) => [
        authorityOf(entry),
        entry.allowed ? (entry.failure ? 'failed' : 'reached') : `refused: ${entry.reason}`,
        String(entry.connections),
        ...[entry.sentBytes, entry.receivedBytes].map((bytes) => filesize(bytes)),
        entry.lastAt,
      ]);
      const heads = ['HOST', 'OUTCOME', 'CONNECTIONS', 'SENT', 'RECEIVED', 'LAST'];
      report(flags, result, tableOr('Nothing has gone through the gateway.', heads, rows));
    });

  addSecretCommands(program.command('secret').description('give a Computer the use of a key, without the key'));
}

function addSecretCommands(secrets: Command): void {
  userCommand(secrets, 'set')
    .description('set or rotate a secret, whose value is read from stdin')
    .argument('<name>', 'of the variable, such as API_KEY')
    .argument('<hosts...>', 'that get the value, such as api.example.com')
    .action(async (userId: string, name: string, hosts: string[], flags: ClientFlags) => {
      const secret = { userId, name, hosts: splitList(hosts), value: await readValue(name) };
      const result = await withClient(flags, (client) => client.secret.set(secret));
      report(flags, result, `$${name} works for ${result.hosts.join(', ')}.${result.rebound ? REBOUND : ''}`);
    });

  userCommand(secrets, 'ls')
    .description('list the secrets, without their values')
    .action(async (userId: string, flags: ClientFlags) => {
      const result = await withClient(flags, (client) => client.secret.list({ userId }));
      const rows = result.secrets.map(({ name, hosts, updatedAt }) => [name, hosts.join(','), updatedAt]);
      report(flags, result, tableOr('No secrets.', ['NAME', 'HOSTS', 'UPDATED'], rows));
    });

  userCommand(secrets, 'rm')
    .description('delete a secret')
    .argument('<name>', 'from `secret ls`')
    .action(async (userId: string, name: string, flags: ClientFlags) => {
      report(flags, await withClient(flags, (client) => client.secret.delete({ userId, name })), `Deleted ${name}.`);
    });
}
