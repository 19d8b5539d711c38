/** `computerd files`: the durable files, as the store has them. None of these wakes a Computer. */
import { once } from 'node:events';
import { basename, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { ComputerError } from '../../src/client/index.js';
import { allPages, type Listing, ok } from '../../src/folders/answers.js';
import { get, put } from '../../src/folders/stored.js';
import { type ComputerFlags, computerCommand } from './arguments.js';
import { type ClientFlags, withClient } from './connect.js';
import { copiedLine, inUnits } from './meter.js';
import { printable, report, table } from './output.js';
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
  withoutSlash,
} from './root-arguments.js';
import { addUndoCommands } from './undo-commands.js';

type Conditional = { ifGeneration?: string; new?: boolean };

const GENERATION = ['--generation <id>', 'an old version, from `files history`'] as const;

const pastOption = () => atOption('as it was at this time').conflicts('generation');

function reportListing(flags: ClientFlags, listing: Listing, forPeople: string): void {
  report(flags, listing, [forPeople, ...expiredLines(listing.expired).map(printable)].join('\n'));
}

function reportEntries(flags: ClientFlags, listing: Listing, none: string): void {
  const rows = listing.entries.map(({ path, type, mode, size, writtenAt, writer, generationId, conflict }) => [
    type === 'directory' ? `${path}/` : path,
    conflict ? `${conflict} conflict` : type,
    type === 'tombstone' ? '' : mode.toString(8),
    type === 'file' ? inUnits(size) : '',
    writtenAt,
    nameOfWriter(writer),
    generationId,
  ]);
  const header = ['PATH', 'TYPE', 'MODE', 'SIZE', 'WRITTEN', 'WRITER', 'GENERATION'];
  reportListing(flags, listing, rows.length > 0 ? table([header, ...rows]) : none);
}

function reportCopied(flags: ClientFlags, listing: Listing, verb: string, where: string): void {
  reportListing(flags, listing, copiedLine(verb, where, listing.entries));
}

export function addFilesCommands(program: Command): void {
  const files = program.command('files').description("read and write a User's durable files, waking nothing");
  addReading(files);
  addWriting(files);
  addUndoCommands(files);
}

function addReading(files: Command): void {
  computerCommand(files, 'roots')
    .description("list a User's roots, and how much of the quota they use")
    .action(async (userId: string, flags: ComputerFlags) => {
      const result = await withClient(flags, (client) => ok(client.workspace.roots({ userId, forkId: flags.fork })));
      const rows = result.roots.map(({ root, ...one }) => [
        asFlags({
          root: root.kind,
          bot: root.botId,
          project: root.projectId,
          package: root.packageId,
          'root-id': root.rootId,
        }),
        `${one.files}`,
        inUnits(one.bytes),
        `${one.conflicts}`,
      ]);
      const usage = `${inUnits(result.usedBytes)} of ${inUnits(result.quotaBytes)} used.`;
      report(
        flags,
        result,
        rows.length > 0 ? `${table([['ROOT', 'FILES', 'SIZE', 'CONFLICTS'], ...rows])}\n${usage}` : usage,
      );
    });

  rootCommand(files, 'ls', 'list the files of a root')
    .argument('[prefix]', 'only paths that begin with this')
    .addOption(pastOption())
    .addOption(partialOption())
    .action(async (userId: string, prefix: string | undefined, flags: RootFlags & PastFlags) => {
      const { at, partial } = flags;
      const listing = await inRoot(userId, flags, ({ client, where }) =>
        allPages((cursor) => client.workspace.list({ ...where, prefix, directories: true, at, partial, cursor })),
      );
      reportEntries(flags, listing, 'Nothing is stored here. `computerd files roots` lists the roots in use.');
    });

  rootCommand(files, 'history', 'list the versions of a path, newest first')
    .argument('<path>', 'inside the root', withoutSlash)
    .action(async (userId: string, path: string, flags: RootFlags) => {
      const listing = await inRoot(userId, flags, ({ client, where }) =>
        allPages((cursor) => client.workspace.history({ ...where, path, cursor })),
      );
      reportEntries(flags, listing, '');
    });

  rootCommand(files, 'conflicts', "list the Computer's side of each open conflict").action(
    async (userId: string, flags: RootFlags) => {
      const listing = await inRoot(userId, flags, ({ client, where }) =>
        allPages((cursor) => client.workspace.conflicts({ ...where, cursor })),
      );
      reportEntries(flags, listing, 'No conflicts.');
    },
  );

  rootCommand(files, 'cat', "print a file, or a link's target")
    .argument('<path>', 'inside the root', withoutSlash)
    .option(...GENERATION)
    .addOption(pastOption())
    .action((userId: string, path: string, flags: RootFlags & PastFlags & { generation?: string }) =>
      inRoot(userId, flags, async ({ client, where, progress }) => {
        const onItem = ({ bytes }: { bytes: Uint8Array }) => {
          if (!process.stdout.isTTY) progress?.count(bytes);
          return process.stdout.write(bytes) || once(process.stdout, 'drain');
        };
        const params = { ...where, path, generationId: flags.generation, at: flags.at, stream: !flags.json };
        const result = await ok(client.workspace.read(params, { onItem }));
        if (result.generation.type === 'directory')
          throw new ComputerError('invalid-request', `${path} is a directory.`, {
            hint: 'Use `files ls` or `files get`.',
          });
        if (flags.json) report(flags, result, '');
      }),
    );

  rootCommand(files, 'get', 'copy a file or a folder to this machine')
    .argument('<path>', 'or . for the whole root', withoutSlash)
    .argument('[local]', 'by default its name, here')
    .option(...GENERATION)
    .addOption(pastOption())
    .addOption(partialOption())
    .option('--force', 'replace a local file')
    .action(
      async (
        userId: string,
        path: string,
        given: string | undefined,
        flags: RootFlags & PastFlags & { generation?: string; force?: boolean },
      ) => {
        const local = given ?? (path === '.' ? flags.root : basename(path));
        const wanted = { path, generationId: flags.generation, at: flags.at, partial: flags.partial };
        const listing = await inRoot(userId, flags, (transfer) => get(transfer, wanted, local, flags.force));
        reportCopied(flags, listing, 'Saved', local);
      },
    );
}

function addWriting(files: Command): void {
  const ifGeneration = () => new Option('--if-generation <id>', 'only if this is the current generation');

  rootCommand(files, 'put', 'store a file or a folder of this machine')
    .argument('<local>', 'or - for the standard input')
    .argument('[path]', 'by default its name, at the top of the root', withoutSlash)
    .addOption(ifGeneration().conflicts('new'))
    .option('--new', 'only if the path does not exist')
    .action(async (userId: string, local: string, given: string | undefined, flags: RootFlags & Conditional) => {
      if (local === '-' && given === undefined)
        throw new ComputerError('invalid-request', 'The standard input needs a path.');
      const target = {
        path: given ?? basename(resolve(local)),
        expectedGenerationId: flags.new ? null : flags.ifGeneration,
      };
      reportCopied(
        flags,
        {
          entries: await inRoot(userId, flags, (transfer) =>
            put(transfer, local === '-' ? process.stdin : local, target),
          ),
        },
        'Stored',
        target.path,
      );
    });

  rootCommand(files, 'rm', 'delete a file; its history stays until it expires')
    .argument('<path>', 'inside the root', withoutSlash)
    .option('-r, --recursive', 'delete a folder with all that is in it')
    .addOption(ifGeneration())
    .action(async (userId: string, path: string, flags: RootFlags & Conditional & { recursive?: boolean }) => {
      const params = { path, recursive: flags.recursive, expectedGenerationId: flags.ifGeneration };
      const result = await inRoot(userId, flags, ({ client, where }) =>
        ok(client.workspace.delete({ ...where, ...params })),
      );
      report(flags, result, `Deleted ${printable(path)}.`);
    });

  rootCommand(files, 'resolve', 'close a conflict; the other version stays in the history')
    .argument('<generation>', 'from `files conflicts`')
    .addOption(
      new Option('--keep <side>', 'whose version has the path').choices(['store', 'computer']).makeOptionMandatory(),
    )
    .action(async (userId: string, generationId: string, flags: RootFlags & { keep: 'store' | 'computer' }) => {
      const params = { generationId, keep: flags.keep };
      const result = await inRoot(userId, flags, ({ client, where }) =>
        ok(client.workspace.resolve({ ...where, ...params })),
      );
      report(flags, result, `Kept the ${flags.keep === 'store' ? 'store' : 'Computer'}'s version.`);
    });
}
