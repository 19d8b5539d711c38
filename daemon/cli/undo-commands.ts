/** `computerd files changes` and `files restore`: finding a past time, and going back to it. */
import type { Command } from 'commander';
import type { Result } from '../../src/client/index.js';
import { ok } from '../../src/folders/answers.js';
import { limitOption } from './arguments.js';
import { ago } from './moments.js';
import { printable, report, tableOr } from './output.js';
import {
  asFlags,
  atOption,
  expiredLines,
  inRoot,
  nameOfWriter,
  type PastFlags,
  partialOption,
  type RootFlags,
  rootCommand,
  shellWord,
  withoutSlash,
} from './root-arguments.js';

type ChangesFlags = RootFlags & { removals?: boolean; at?: string; limit?: number };
type RestoreFlags = RootFlags & PastFlags & { at: string; dryRun?: boolean; force?: boolean };
type Restored = Extract<Result<'workspace.restore'>, { status: 'ok' }>;

const PATH = ['[path]', 'a file or a folder; by default the whole root', withoutSlash] as const;

const unlessRoot = (path?: string) => (path === '.' ? undefined : path);

export function addUndoCommands(files: Command): void {
  rootCommand(files, 'changes', 'list recent changes, each with the time that undoes it')
    .argument(...PATH)
    .option('--removals', 'only deletions')
    .addOption(atOption('only changes up to this time'))
    .addOption(limitOption())
    .action(async (userId: string, path: string | undefined, flags: ChangesFlags) => {
      const params = { path: unlessRoot(path), removals: flags.removals, until: flags.at, limit: flags.limit };
      const result = await inRoot(userId, flags, ({ client, where }) =>
        ok(client.workspace.changes({ ...where, ...params })),
      );
      const rows = result.changes.map(({ before, after, written, removed, writer, paths }) => [
        before,
        ago(after),
        `${written}`,
        `${removed}`,
        nameOfWriter(writer),
        [...paths, ...(written + removed > paths.length ? ['…'] : [])].join(', '),
      ]);
      const none = 'No changes are kept here. `computerd files roots` lists the roots in use.';
      const listing = tableOr(none, ['BEFORE', 'WHEN', 'WRITTEN', 'REMOVED', 'WRITER', 'PATHS'], rows);
      const hint = `To undo a change and all later ones: ${restoreCommand(userId, flags, { at: 'BEFORE', path })}`;
      report(flags, result, rows.length > 0 ? `${listing}\n${hint}` : listing);
    });

  rootCommand(files, 'restore', 'bring back a file, a folder or a root as it was; `files changes` finds the time')
    .argument(...PATH)
    .addOption(atOption('the time to go back to').makeOptionMandatory())
    .option('--dry-run', 'only list what would change')
    .addOption(partialOption())
    .option('--force', 'go on even if the Computer has changes here that cannot be stored first')
    .action(async (userId: string, path: string | undefined, flags: RestoreFlags) => {
      const { at, dryRun, partial, force } = flags;
      const result = await inRoot(userId, flags, ({ client, where }) =>
        ok(client.workspace.restore({ ...where, path: unlessRoot(path), at, dryRun, partial, force })),
      );
      const lines = [
        ...(dryRun ? plannedLines(result) : []),
        outcomeLine(result, flags),
        ...expiredLines(result.expired),
        ...computerLines(result),
        ...(result.undo ? [`To undo this: ${restoreCommand(userId, flags, result.undo)}`] : []),
      ];
      report(flags, result, lines.map(printable).join('\n'));
      if (result.sync?.failures) process.exitCode = 1;
    });
}

function plannedLines(result: Restored): string[] {
  return (['restored', 'removed'] as const).flatMap((what) => {
    const verb = what === 'restored' ? 'restore' : 'remove ';
    const more = result[what] - result.paths[what].length;
    return [...result.paths[what], ...(more > 0 ? [`… and ${more} more`] : [])].map((path) => `${verb}  ${path}`);
  });
}

function outcomeLine({ restored, removed }: Restored, { at, dryRun }: RestoreFlags): string {
  const when = `${at} (${ago(at)})`;
  if (restored + removed === 0)
    return `Nothing to restore from ${when}. \`computerd files changes\` lists the times of changes.`;
  const files = `${restored} ${restored === 1 ? 'file' : 'files'}`;
  return dryRun
    ? `Going back to ${when} would restore ${files} and remove ${removed}.`
    : `Went back to ${when}: restored ${files} and removed ${removed}.`;
}

function computerLines({ sync, undo }: Restored): string[] {
  if (!sync || (!undo && sync.status === 'ok')) return [];
  if (sync.status === 'skipped') return [undo ? `${sync.detail} It gets the files when it next runs.` : sync.detail];
  if (sync.status !== 'ok') return [`The store has the files, but the Computer is not in sync: ${sync.detail}`];
  const conflicts =
    sync.conflicts > 0 ? ` It changed ${sync.conflicts} meanwhile; see \`computerd files conflicts\`.` : '';
  return [`The Computer has the files.${conflicts}`];
}

/** The command for the same root on the same daemon. */
function restoreCommand(userId: string, flags: RootFlags, { at, path }: { at: string; path?: string }): string {
  const { root, bot, project, rootId, fork, url, stateDir, config } = flags;
  const options = asFlags({
    root: root === 'bot-files' ? undefined : root,
    bot: bot === 'main' ? undefined : bot,
    ...{ project, package: flags.package, 'root-id': rootId, fork, url, 'state-dir': stateDir, config, at },
  });
  const words = [userId, ...(path ? [path] : [])];
  const named = words.map(shellWord).join(' ');
  return `computerd files restore ${words.some((word) => word.startsWith('-')) ? `${options} -- ${named}` : `${named} ${options}`}`;
}
