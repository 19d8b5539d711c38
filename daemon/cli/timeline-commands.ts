/** `computerd timeline`. */
import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import type { Client, Params } from '../../src/client/index.js';
import { ComputerError } from '../../src/protocol/errors.js';
import type { Step } from '../../src/protocol/methods/timeline.js';
import { type ComputerFlags, computerCommand, withPeriodOptions } from './arguments.js';
import { withClient } from './connect.js';
import { report, tableOr } from './output.js';
import { replayPage } from './replay-page.js';

type Flags = ComputerFlags & { bot?: string; from?: string; to?: string };

function periodCommand(program: Command, name: string): Command {
  return withPeriodOptions(computerCommand(program, name).option('--bot <id>', 'by default, all Bots'));
}

const periodOf = (userId: string, { fork, bot, from, to }: Flags) => ({ userId, forkId: fork, botId: bot, from, to });

async function stepsIn(client: Client, period: Params<'timeline.list'>): Promise<{ steps: Step[]; why: string }> {
  const steps: Step[] = [];
  for (let cursor: number | undefined; ; ) {
    const page = await client.timeline.list({ ...period, cursor });
    steps.push(...page.steps);
    cursor = page.cursor;
    const why = page.recording ? 'No step was recorded in that time.' : 'Recording is off for this User.';
    if (cursor === undefined) return { steps, why };
  }
}

export function addTimelineCommands(program: Command): void {
  const timeline = program.command('timeline').description("list, export and delete the recordings of Bots' work");

  periodCommand(timeline, 'ls')
    .description('list the steps')
    .action(async (userId: string, flags: Flags) => {
      const { steps, why } = await withClient(flags, (client) => stepsIn(client, periodOf(userId, flags)));
      const rows = steps.map(({ at, botId = '', outcome, summary }) => [at, botId, outcome, summary]);
      report(flags, { steps }, tableOr(why, ['AT', 'BOT', 'OUTCOME', 'STEP'], rows));
    });

  periodCommand(timeline, 'export')
    .description('write one HTML file that plays offline')
    .option('-o, --out <file>', 'where to write it', 'replay.html')
    .action((userId: string, flags: Flags & { out: string }) =>
      withClient(flags, async (client) => {
        const { steps, why } = await stepsIn(client, periodOf(userId, flags));
        if (steps.length === 0)
          throw new ComputerError('not-found', why, {
            hint: 'Steps are recorded under a recipe with `"recording": true`.',
          });
        const path = resolve(flags.out);
        const staged = `${path}.partial`;
        await pipeline(
          replayPage(client, { userId, forkId: flags.fork }, steps),
          createWriteStream(staged, { mode: 0o600 }),
        )
          .then(() => rename(staged, path))
          .finally(() => rm(staged, { force: true }));
        report(flags, { path, steps: steps.length }, `Wrote ${steps.length} steps to ${path}`);
      }),
    );

  periodCommand(timeline, 'rm')
    .description('delete the steps and frames of a period, or all')
    .action(async (userId: string, flags: Flags) => {
      const result = await withClient(flags, (client) => client.timeline.delete(periodOf(userId, flags)));
      report(flags, result, `Deleted ${result.deleted} steps.`);
    });
}
