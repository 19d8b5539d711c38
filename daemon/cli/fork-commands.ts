/** `computerd fork`: several attempts at one task, judged alike. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Params } from '../../src/client/index.js';
import { compareReceipts, verifyReceipt } from '../../src/forks/receipts/index.js';
import { ComputerError, codeOf } from '../../src/protocol/errors.js';
import type { Declaration, ExperimentView } from '../../src/protocol/methods/fork.js';
import { readJsonFile } from '../config/file.js';
import { between, gitOption, jsonFileOption, limitOption, userCommand } from './arguments.js';
import { type ClientFlags, withClient } from './connect.js';
import { FORK_NAMES } from './fork-names.js';
import { printable, printableLines, report, reportDiff, tableOr } from './output.js';
import { comparisonText, receiptTable } from './receipt-table.js';

interface DeclarationFlags {
  input?: string;
  context?: string;
  coverage?: Declaration['contextCoverage'];
  agent?: string;
  model?: string;
  cost?: number;
}

type StartFlags = ClientFlags &
  DeclarationFlags &
  Pick<Params<'fork.start'>, 'suite' | 'repository' | 'sha' | 'logins' | 'git'> & { checkpoint?: string };

function digestOfFile(path: string): string {
  try {
    return createHash('sha256').update(readFileSync(path)).digest('hex');
  } catch (error) {
    throw new InvalidArgumentError(`It cannot be read (${codeOf(error)}).`);
  }
}

function declaring(command: Command): Command {
  return command
    .option('--input <file>', 'the task; only its digest is sent', digestOfFile)
    .option('--context <file>', 'what else the agent was given; only its digest is sent', digestOfFile)
    .addOption(
      new Option('--coverage <coverage>', 'how much of that context it got').choices([
        'complete',
        'truncated',
        'unknown',
      ]),
    )
    .option('--model <name>', "the agent's model");
}

function declarationOf({ input, context, coverage, agent, model, cost }: DeclarationFlags): Declaration {
  return {
    inputDigest: input,
    contextDigest: context,
    contextCoverage: coverage,
    agentId: agent,
    model,
    costUsd: cost,
  };
}

function variantOf(text: string): Params<'fork.start'>['variants'][number] {
  const [, name = text, attempt = '1'] = /^(.*):(\d+)$/.exec(text) ?? [];
  return { name, attempt: Number(attempt) };
}

function forkTable(experiments: ExperimentView[]): string {
  const rows = experiments.flatMap(({ experimentId, forks }) =>
    forks.map(({ forkId, branch, status, passed }) => [
      forkId,
      experimentId,
      branch,
      status,
      passed === undefined ? '' : passed ? 'passed' : 'failed',
    ]),
  );
  return tableOr('No forks.', ['FORK', 'EXPERIMENT', 'BRANCH', 'STATUS', 'CHECK'], rows);
}

const forkCommand = (forks: Command, name: string) => userCommand(forks, name).argument('<fork>', FORK_NAMES);

export function addForkCommands(program: Command): void {
  const forks = program.command('fork').description('try one task several ways, and compare the results');
  addManaging(forks);
  addJudging(forks);
  addVerifying(forks);
}

function addManaging(forks: Command): void {
  declaring(userCommand(forks, 'start'))
    .description('make a Computer for each variant; other commands reach one with --fork')
    .argument('<experiment>', 'a name')
    .argument('<variants...>', 'names, or name:N for an attempt other than the first')
    .addOption(
      jsonFileOption(
        'suite',
        'the judge as JSON, such as {"command": "npm test", "paths": ["test"]}',
      ).makeOptionMandatory(),
    )
    .option('--checkpoint <id>', 'by default one is made now')
    .option('--repository <name>', 'needed if /workspace has several')
    .option('--sha <sha>', 'the commit to begin at, in full')
    .option('--logins', "give each fork a copy of the User's logins")
    .addOption(gitOption())
    .action(async (userId: string, experiment: string, names: string[], flags: StartFlags) => {
      const { suite, checkpoint: checkpointId, repository, sha, logins, git } = flags;
      const params = { experiment, variants: names.map(variantOf), declared: declarationOf(flags) };
      const result = await withClient(flags, (client) =>
        client.fork.start({ userId, ...params, suite, checkpointId, repository, sha, logins, git }),
      );
      report(flags, result, forkTable([result]));
    });

  userCommand(forks, 'ls')
    .description('list the forks of the newest experiments')
    .addOption(limitOption())
    .action(async (userId: string, flags: ClientFlags & { limit?: number }) => {
      const result = await withClient(flags, (client) => client.fork.list({ userId, limit: flags.limit }));
      report(flags, result, forkTable(result.experiments));
    });

  forkCommand(forks, 'keep')
    .description("apply a fork, as last checked, to the User's Computer")
    .action(async (userId: string, forkId: string, flags: ClientFlags) => {
      const result = await withClient(flags, (client) => client.fork.keep({ userId, forkId }));
      report(flags, result, `Applied ${result.branch}. The head is ${result.headSha}.`);
    });

  forkCommand(forks, 'discard')
    .description('remove a fork and its files; its receipt stays')
    .action(async (userId: string, forkId: string, flags: ClientFlags) => {
      report(
        flags,
        await withClient(flags, (client) => client.fork.discard({ userId, forkId })),
        `Discarded ${forkId}.`,
      );
    });
}

function addJudging(forks: Command): void {
  declaring(forkCommand(forks, 'check'))
    .description("run the suite on a fork's files in a fresh Computer; exits with 1 unless it passes")
    .option('--agent <id>', 'names this one run of the agent')
    .option('--cost <usd>', "the model's cost", between(0, 1e9))
    .option('--challenge <value>', 'from `fork challenge`')
    .option('-o, --out <file>', 'save the signed receipt')
    .action(
      async (
        userId: string,
        forkId: string,
        flags: ClientFlags & DeclarationFlags & { challenge?: string; out?: string },
      ) => {
        const params = { userId, forkId, challenge: flags.challenge, declared: declarationOf(flags) };
        const { output, ...signed } = await withClient(flags, (client) => client.fork.check(params));
        if (output && !flags.json) console.error(`${printableLines(output)}\n`);
        report(flags, { ...signed, output }, receiptTable([signed.receipt]));
        await save(flags, signed);
        process.exitCode = signed.receipt.suite.passed ? 0 : 1;
      },
    );

  forkCommand(forks, 'diff')
    .description('print what a fork had changed at its last check')
    .action(async (userId: string, forkId: string, flags: ClientFlags) => {
      reportDiff(flags, await withClient(flags, (client) => client.fork.diff({ userId, forkId })));
    });

  forkCommand(forks, 'review')
    .description('review a checked fork, as the holder of COMPUTERD_TOKEN')
    .addOption(new Option('--verdict <verdict>', 'yours').choices(['approved', 'rejected']).makeOptionMandatory())
    .option('--note <text>', 'goes into the receipt')
    .option('-o, --out <file>', 'save the signed receipt')
    .action(
      async (
        userId: string,
        forkId: string,
        flags: ClientFlags & Pick<Params<'fork.review'>, 'verdict' | 'note'> & { out?: string },
      ) => {
        const { verdict, note } = flags;
        const signed = await withClient(flags, (client) => client.fork.review({ userId, forkId, verdict, note }));
        report(flags, signed, receiptTable([signed.receipt]));
        await save(flags, signed);
      },
    );

  userCommand(forks, 'compare')
    .description("show an experiment's checked forks side by side, and whether they are comparable")
    .argument('<experiment>', 'its id, or the name of the newest')
    .argument('[forks...]', 'by default all that have been checked')
    .option('-o, --out <file>', 'save the signed receipts')
    .action(async (userId: string, experiment: string, named: string[], flags: ClientFlags & { out?: string }) => {
      const forkIds = named.length > 0 ? named : undefined;
      const result = await withClient(flags, (client) => client.fork.compare({ userId, experiment, forkIds }));
      const { receipts, unchecked } = result;
      const left = unchecked.length > 0 ? `\nNot checked yet: ${unchecked.join(', ')}` : '';
      report(
        flags,
        result,
        comparisonText(
          receipts.map(({ receipt }) => receipt),
          result,
        ) + left,
      );
      await save(flags, { receipts });
    });
}

function addVerifying(forks: Command): void {
  userCommand(forks, 'key')
    .description('print the public key, to be pinned for `fork verify`')
    .action(async (userId: string, flags: ClientFlags) => {
      const result = await withClient(flags, (client) => client.fork.key({ userId }));
      report(flags, result, result.publicKey);
    });

  userCommand(forks, 'challenge')
    .description('print a value for one `fork check` within 15 minutes')
    .action(async (userId: string, flags: ClientFlags) => {
      const result = await withClient(flags, (client) => client.fork.challenge({ userId }));
      report(flags, result, result.challenge);
    });

  forks
    .command('verify')
    .description('check saved receipts against a pinned key, with no daemon; several are compared too')
    .argument('<files...>', 'from --out or --json')
    .requiredOption('--key <hex>', 'from `fork key`')
    .option('--challenge <value>', 'the one that the receipt must hold')
    .option('--json', 'print the result, or the error, as JSON')
    .action((paths: string[], flags: { key: string; challenge?: string; json?: boolean }) => {
      const receipts = paths.flatMap((path) =>
        verified(path, { publicKey: flags.key.trim(), challenge: flags.challenge }),
      );
      const comparison = receipts.length > 1 ? compareReceipts(receipts) : undefined;
      const text = comparison ? comparisonText(receipts, comparison) : receiptTable(receipts);
      report(flags, { receipts, comparison }, `${text}\n\nSigned by ${printable(flags.key)}.`);
    });
}

function verified(path: string, pinned: Parameters<typeof verifyReceipt>[1]) {
  const saved = readJsonFile(path, 'receipt');
  const all: unknown[] =
    'receipts' in saved && Array.isArray(saved.receipts) && saved.receipts.length > 0 ? saved.receipts : [saved];
  try {
    return all.map((signed) => verifyReceipt(signed, pinned));
  } catch (thrown) {
    const error = ComputerError.from(thrown);
    throw error.reason === 'receipt_rejected'
      ? ComputerError.fromBody({ ...error.toJSON(), message: `${path}: ${error.message}` })
      : error;
  }
}

async function save({ out }: { out?: string }, signed: object): Promise<void> {
  if (out) await writeFile(out, `${JSON.stringify(signed, null, 2)}\n`);
}
