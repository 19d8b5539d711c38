/** Commands that call a running daemon, through the SDK alone. */

import { writeFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import { MiB, SECOND_MS } from '../../src/base/units.js';
import type { Item } from '../../src/client/index.js';
import { invalidField } from '../../src/protocol/errors.js';
import type { GitAccess } from '../../src/protocol/git.js';
import { PAYLOAD_BYTES_MAX } from '../../src/protocol/limits.js';
import { allComputers } from '../../src/protocol/pages.js';
import {
  between,
  type CommandFlags,
  type ComputerFlags,
  commandParamsOf,
  computerCommand,
  gitOption,
  idsOf,
  type TenantFlags,
  tenantCommand,
  userCommand,
  withCommandOptions,
} from './arguments.js';
import { type ClientFlags, clientCommand, withClient } from './connect.js';
import { nameOf, printable, report, TIMED_OUT, table } from './output.js';

const FORMATS = { '.png': 'png', '.jpg': 'jpeg', '.jpeg': 'jpeg', '.webp': 'webp' } as const;

export function addComputerCommands(program: Command): void {
  clientCommand(program, 'ls')
    .description('list the Computers, waking none')
    .action(async (flags: ClientFlags) => {
      const result = { computers: await withClient(flags, (client) => allComputers(client.computer.list)) };
      const rows = result.computers.map(({ userId, forkId, state, assignment, backendGeneration, tenants }) => [
        nameOf({ userId, forkId }),
        state,
        assignment.providerId,
        String(backendGeneration),
        tenants.map(({ botId }) => botId).join(', '),
      ]);
      const header = ['USER', 'STATE', 'PROVIDER', 'GENERATION', 'BOTS'];
      report(flags, result, rows.length > 0 ? table([header, ...rows]) : 'No Computers yet.');
    });

  withCommandOptions(tenantCommand(program, 'exec'))
    .description('run a command as a Bot, and exit as it does')
    .argument('<command...>', 'one Bash command, or an executable and its arguments after --')
    .addOption(gitOption())
    .option('--timeout <seconds>', 'then kill it and exit with 124', between(1, 1800), 120)
    .option('-i, --stdin', "pass on this command's standard input")
    .addHelpText('after', "\nExamples:\n  computerd exec ada 'ls | wc -l'\n  computerd exec ada --bot writer -- ls -la")
    .action(exec);

  tenantCommand(program, 'screenshot')
    .description("save a Bot's desktop as an image")
    .option('-o, --out <file>', 'a .png, .jpg or .webp file', 'screenshot.png')
    .option('--max-width <pixels>', 'shrink it to this width', between(1, 10_000))
    .option('--cursor', 'draw the pointer')
    .action(async (userId: string, flags: TenantFlags & { out: string; maxWidth?: number; cursor?: boolean }) => {
      const { out, bot: botId, fork: forkId, maxWidth, cursor } = flags;
      const format = FORMATS[extname(out).toLowerCase() as keyof typeof FORMATS];
      if (!format) throw invalidField('--out', `must end in one of ${Object.keys(FORMATS).join(', ')}`);
      const { bytes, ...capture } = await withClient(flags, (client) =>
        client.screen.capture({ userId, botId, forkId, format, maxWidth, cursor }),
      );
      await writeFile(out, bytes);
      report(flags, { path: out, ...capture }, `Saved ${out} (${capture.width}x${capture.height}).`);
    });

  computerCommand(program, 'rebind')
    .description("replace a User's container, voiding all work in flight; files stay")
    .action(async (userId: string, flags: ComputerFlags) => {
      const result = await withClient(flags, async (client) => {
        // A mistyped id should not provision a Computer.
        await client.computer.get({ userId });
        return client.computer.rebind({ userId, forkId: flags.fork });
      });
      report(flags, result, `Rebound ${printable(userId)}: generation ${result.backendGeneration}.`);
    });

  computerCommand(program, 'hibernate')
    .description("store a User's durable files and remove the container; any use wakes it")
    .option('--force', 'go on even if some files could not be stored')
    .action(async (userId: string, flags: ComputerFlags & { force?: boolean }) => {
      const { fork: forkId, force } = flags;
      const result = await withClient(flags, (client) => client.computer.hibernate({ userId, forkId, force }));
      report(flags, result, `The Computer of ${printable(userId)} is ${result.state}.`);
    });

  userCommand(program, 'destroy')
    .description(
      "store a User's durable files and a checkpoint of the others, then remove the container and its volumes",
    )
    .option('--force', 'go on even if some files could not be stored')
    .option('--purge', 'delete the User: stored files, checkpoints, forks, recipe, tokens and events')
    .action(async (userId: string, flags: ClientFlags & { force?: boolean; purge?: boolean }) => {
      const { force, purge } = flags;
      const result = await withClient(flags, (client) => client.computer.destroy({ userId, force, purge }));
      const kept = result.checkpointId ? ` Its files are in the checkpoint ${printable(result.checkpointId)}.` : '';
      report(flags, result, `Destroyed the Computer of ${printable(userId)}.${kept}`);
    });
}

async function exec(
  userId: string,
  [first, ...args]: string[],
  flags: TenantFlags & CommandFlags & { git?: GitAccess; timeout: number; stdin?: boolean },
): Promise<void> {
  const params = {
    ...idsOf(userId, flags),
    ...commandParamsOf(flags),
    git: flags.git,
    ...(args.length === 0 ? { command: first } : { executable: first, args }),
    stdin: flags.stdin ? await buffer(process.stdin) : undefined,
    timeoutMs: Math.round(flags.timeout * SECOND_MS),
    maxOutputBytes: PAYLOAD_BYTES_MAX,
    stream: !flags.json,
  };
  const interrupted = new AbortController();
  process.once('SIGINT', () => interrupted.abort());
  const printed = { stdout: 0, stderr: 0 };
  const onItem = ({ stream, bytes }: Item<'exec.run'>) => {
    printed[stream] += bytes.length;
    process[stream].write(bytes);
  };
  const result = await withClient(flags, (client) => client.exec.run(params, { onItem, signal: interrupted.signal }));
  // After a dropped connection the rest of the output comes only with the result.
  for (const stream of flags.json ? [] : (['stdout', 'stderr'] as const))
    onItem({ stream, bytes: result[stream].subarray(printed[stream]) });
  if (flags.json) report(flags, result, '');
  else if (result.timedOut) console.error(`computerd: the command was killed after ${flags.timeout} s.`);
  else if (result.killedFor) console.error(`computerd: the Computer ran out of ${result.killedFor}.`);
  else if (result.hint) console.error(`computerd: ${result.hint}`);
  else if (result.outputTruncated) console.error(`computerd: the output was cut at ${PAYLOAD_BYTES_MAX / MiB} MiB.`);
  else if (result.laterOutputPath && process.stderr.isTTY)
    console.error(`computerd: later output from the background goes to ${printable(result.laterOutputPath)}.`);
  process.exitCode = result.timedOut ? TIMED_OUT : result.exitCode;
}
