/** `computerd process`: a Bot's background processes. */
import type { Command } from 'commander';
import { SECOND_MS } from '../../src/base/units.js';
import type { Client, Params, Result } from '../../src/client/index.js';
import { LOG_TAIL_BYTES_MAX } from '../../src/protocol/limits.js';
import type { ProcessInfo } from '../../src/protocol/methods/process.js';
import {
  between,
  type CommandFlags,
  commandParamsOf,
  duration,
  idsOf,
  type TenantFlags,
  tenantCommand,
  withCommandOptions,
} from './arguments.js';
import { withClient } from './connect.js';
import { printable, printText, report, TIMED_OUT, tableOr } from './output.js';

function stateOf({ status, paused, exitCode, signal }: ProcessInfo): string {
  if (status === 'exited') return signal ? `ended by ${signal}` : `exited with ${exitCode}`;
  return paused ? 'paused' : status;
}

const sentenceOf = (info: ProcessInfo) => `${printable(info.processId)}: ${stateOf(info)}.`;

export function addProcessCommands(program: Command): void {
  const processes = program.command('process').description("start, watch and stop a Bot's background processes");
  const ofProcess = (name: string) => tenantCommand(processes, name).argument('<process>', 'your own name for it');

  withCommandOptions(ofProcess('launch'))
    .alias('start')
    .description('start a Bash command in the background')
    .argument('<command>', 'in quotes')
    .option('--restart', 'start it again if it fails, and on each new container')
    .option('--keep-awake <duration>', 'keep the Computer awake while it runs, for up to this long', duration)
    .action(
      async (
        userId: string,
        processId: string,
        command: string,
        flags: TenantFlags & CommandFlags & { restart?: boolean; keepAwake?: number },
      ) => {
        const params = {
          ...idsOf(userId, flags),
          ...commandParamsOf(flags),
          restart: flags.restart,
          keepAwakeMs: flags.keepAwake,
        };
        const result = await withClient(flags, (client) => client.process.launch({ ...params, processId, command }));
        report(flags, result, printable(`Started ${processId} in ${result.cwd}, with the pid ${result.pid}.`));
      },
    );

  tenantCommand(processes, 'ls')
    .description('list the processes, waking nothing')
    .action(async (userId: string, flags: TenantFlags) => {
      const result = await withClient(flags, (client) => client.process.list(idsOf(userId, flags)));
      const rows = result.processes.map((one) => [
        one.processId,
        stateOf(one),
        `${one.pid}`,
        one.startedAt,
        one.restart ? 'yes' : '',
      ]);
      report(
        flags,
        result,
        tableOr('No processes. `--bot` names another Bot.', ['PROCESS', 'STATE', 'PID', 'STARTED', 'RESTARTS'], rows),
      );
    });

  ofProcess('logs')
    .description('print the end of its output')
    .option('-f, --follow', 'go on printing until it ends')
    .action((userId: string, processId: string, flags: TenantFlags & { follow?: boolean }) =>
      withClient(flags, (client) => printLog(client, { ...idsOf(userId, flags), processId }, flags)),
    );

  ofProcess('wait')
    .description('wait until it ends, and exit as it does')
    .option('--pattern <regexp>', 'succeed as soon as it has printed this, and fail if it ends without')
    .option('--timeout <seconds>', 'then exit with 124, and leave it running', between(0, 1800), 120)
    .action(async (userId: string, processId: string, flags: TenantFlags & { pattern?: string; timeout: number }) => {
      const params = { processId, pattern: flags.pattern, timeoutMs: Math.round(flags.timeout * SECOND_MS) };
      const result = await withClient(flags, (client) => client.process.wait({ ...idsOf(userId, flags), ...params }));
      const lack = flags.pattern && !result.matched ? ' It has not printed that.' : '';
      report(flags, result, sentenceOf(result) + lack);
      process.exitCode = exitCodeOf(result, flags);
    });

  ofProcess('stop')
    .description('end it, with all that it started')
    .action(async (userId: string, processId: string, flags: TenantFlags) => {
      const result = await withClient(flags, (client) => client.process.stop({ ...idsOf(userId, flags), processId }));
      report(flags, result, sentenceOf(result));
    });
}

function exitCodeOf(
  { matched, timedOut, exitCode = 1 }: Result<'process.wait'>,
  { pattern }: { pattern?: string },
): number {
  if (matched) return 0;
  if (timedOut) return TIMED_OUT;
  return pattern ? exitCode || 1 : exitCode;
}

async function printLog(
  client: Client,
  named: Params<'process.inspect'>,
  flags: { follow?: boolean; json?: boolean },
): Promise<void> {
  const params = { ...named, tailBytes: LOG_TAIL_BYTES_MAX };
  for (let part = await client.process.inspect(params); ; ) {
    if (flags.json) report(flags, part, '');
    else {
      if (part.skippedBytes > 0)
        console.error(`computerd: ${part.skippedBytes} bytes are left out. See ${printable(part.logPath)}.`);
      printText(part.logTail);
    }
    if (!flags.follow || !part.alive) return;
    part = await client.process.wait({ ...params, since: part.cursor, pattern: '[^]' });
  }
}
