/** What the `files` commands share: how they name a root, a path and a time. */
import { type Command, Option } from 'commander';
import type { Transfer } from '../../src/folders/stored.js';
import type { Expired } from '../../src/protocol/methods/workspace.js';
import type { Writer } from '../../src/protocol/roots.js';
import { type TenantFlags, tenantCommand } from './arguments.js';
import { withClient } from './connect.js';
import { Meter } from './meter.js';
import { MOMENT_EXAMPLES, moment } from './moments.js';

export type RootFlags = TenantFlags & { root: string; project?: string; package?: string; rootId?: string };
export type PastFlags = { at?: string; partial?: boolean };

/** Strips a trailing slash, which both `files ls` and shell completion add to a folder. */
export const withoutSlash = (path: string) => path.replace(/(?<=[^/])\/$/, '');

export function rootCommand(files: Command, name: string, description: string): Command {
  return tenantCommand(files, name)
    .description(description)
    .option('--root <kind>', 'such as user-files; `files roots` lists those in use', 'bot-files')
    .option('--project <id>', 'for project-memory')
    .option('--package <id>', 'for package-declared')
    .option('--root-id <id>', 'for package-declared');
}

export function inRoot<T>(userId: string, flags: RootFlags, work: (transfer: Transfer) => Promise<T>): Promise<T> {
  const root = { kind: flags.root, projectId: flags.project, packageId: flags.package, rootId: flags.rootId };
  const where = { userId, botId: flags.bot, forkId: flags.fork, root };
  return withClient(flags, (client) => Meter.during((progress) => work({ client, where, progress })));
}

export const atOption = (description: string) =>
  new Option('--at <time>', `${description}, such as ${MOMENT_EXAMPLES}`).argParser((text) => moment(text));

export const partialOption = () => new Option('--partial', 'skip the paths whose history has expired for that time');

export function shellWord(word: string): string {
  return /^[\w.@/:-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function asFlags(values: Record<string, string | undefined>): string {
  return Object.entries(values)
    .flatMap(([flag, value]) => (value === undefined ? [] : `--${flag} ${shellWord(value)}`))
    .join(' ');
}

export function nameOfWriter({ kind, botId }: Writer): string {
  return botId === undefined ? kind : `bot ${botId}`;
}

/** What `--partial` has skipped. */
export function expiredLines(expired: Expired | undefined): string[] {
  if (!expired) return [];
  const { count, paths, unnamed } = expired;
  return [
    ...paths.map((path) => `Skipped ${path}: its history has expired for that time.`),
    ...(count > paths.length ? [`Skipped ${count - paths.length} more.`] : []),
    ...(unnamed ? ['Other files from that time may have expired too.'] : []),
  ];
}
