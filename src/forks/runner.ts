/**
 * Runs a suite in a runner: a fresh Computer with the base's home directory, tools and repository. Nothing but the
 * repository's files comes from the candidate.
 */
import { createHash } from 'node:crypto';
import { GiB, KiB } from '../base/units.js';
import type { StoredCheckpoint } from '../checkpoints/checkpoint-store.js';
import type { Standby } from '../computers/link/guests.js';
import { networkTermsOf } from '../computers/network.js';
import { runUsersScript, tailOf } from '../computers/recipes/scripts.js';
import { requireAssignment } from '../computers/record.js';
import { ComputerError, ignoring } from '../protocol/errors.js';
import type { Receipt, SuiteCheck } from '../protocol/receipt.js';
import { hashOf } from '../wire/files.js';
import { WORKSPACE } from '../wire/guest.js';
import type { Experiment } from './experiments.js';
import { examine, type GitState, stage } from './git.js';
import type { ForkCall } from './services.js';

const TIMED_OUT = 124;
const OUTPUT_BYTES_MAX = 16 * KiB;

/** A larger artifact counts as missing. */
const ARTIFACT_BYTES_MAX = GiB;

type Artifact = Receipt['result']['artifacts'][number];

async function withRunner<T>(
  call: ForkCall,
  { baseCheckpointId, suite }: Experiment,
  work: (runner: Standby) => Promise<T>,
): Promise<T> {
  const { computer: fork, checkpoints, signal } = call;
  const base = await checkpoints.get(fork.record, baseCheckpointId);
  const assignment = requireAssignment(fork);
  const recipe = suite.network === 'none' ? { ...assignment.recipe, network: suite.network } : assignment.recipe;
  return fork.volumeSets.withStandby({ ...assignment, recipe }, async (runner) => {
    await checkpoints.fill(fork, runner, base, { signal, grafted: [] });
    await fork.installs.prepare(runner.link, runner.volumeSetId, recipe);
    return work(runner);
  });
}

async function run(
  { link, assignment }: Standby,
  { repository, suite }: Experiment,
  name: SuiteCheck['name'],
  command: string,
  signal: AbortSignal,
) {
  const startedAt = performance.now();
  const options = {
    cwd: `${WORKSPACE}/${repository}`,
    env: assignment.recipe.environment,
    timeoutMs: suite.timeoutMs,
    signal,
  };
  const ended = await runUsersScript(link, command, options);
  const exitCode = ended.timedOut ? TIMED_OUT : ended.exitCode;
  const check: SuiteCheck = {
    name,
    status: exitCode === 0 ? 'passed' : 'failed',
    exitCode,
    durationMs: Math.round(performance.now() - startedAt),
  };
  return {
    check,
    log: { path: `(${name} output)`, digest: hashOf(ended.stdout) },
    output: tailOf(ended.stdout, OUTPUT_BYTES_MAX),
  };
}

export function judgeBase(call: ForkCall, experiment: Experiment, base: GitState): Promise<SuiteCheck> {
  const { repository, suite } = experiment;
  return withRunner(call, experiment, async (runner) => {
    await stage({ link: runner.link, repository, signal: call.signal }, base, suite);
    return (await run(runner, experiment, 'base', suite.command, call.signal)).check;
  });
}

/** The candidate's commit, tree and diff are all read before any of its code runs, so that code cannot falsify them. */
export function judgeCandidate(call: ForkCall, experiment: Experiment, files: StoredCheckpoint) {
  const { computer: fork, checkpoints, signal } = call;
  const { repository, suite, baseCheck } = experiment;
  return withRunner(call, experiment, async (runner) => {
    const checkout = { link: runner.link, repository, signal };
    const found = await examine(
      checkout,
      await checkpoints.fetchDirectory(fork.record, runner.link, files, repository, signal),
    );
    const staged = await stage(checkout, found, suite);
    const checks = baseCheck ? [baseCheck] : [];
    const [artifacts, outputs]: [Artifact[], string[]] = [[], []];
    for (const [name, command] of [
      ['suite', suite.command],
      ['control', suite.control],
    ] as const) {
      if (command === undefined) continue;
      // A suite that already passes on the base proves nothing about the change, so it is skipped.
      const ran = baseCheck?.status === 'passed' ? undefined : await run(runner, experiment, name, command, signal);
      checks.push(ran?.check ?? { name, status: 'skipped' });
      if (ran) artifacts.push(ran.log);
      if (ran?.output) outputs.push(ran.output);
    }
    for (const path of suite.artifacts)
      artifacts.push({ path, digest: await digestOf(runner, `${WORKSPACE}/${repository}`, path, signal) });
    const {
      volumeSetId: id,
      assignment,
      identity: { imageDigest },
    } = runner;
    const { network } = networkTermsOf(fork, assignment);
    const output =
      baseCheck?.status === 'passed'
        ? 'The suite passes on the base, so it was not run on the candidate.'
        : outputs.join('\n');
    return {
      ...found,
      ...staged,
      checks,
      artifacts,
      output,
      runner: {
        id,
        providerId: assignment.providerId,
        imageDigest,
        network: typeof network === 'string' ? network : ('allow-list' as const),
      },
    };
  });
}

async function digestOf(
  { link }: Standby,
  directory: string,
  path: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const hash = createHash('sha256');
  let size = 0;
  const onItem = (bytes: Uint8Array) => {
    size += bytes.length;
    if (size > ARTIFACT_BYTES_MAX) throw new ComputerError('limit-exceeded', 'It is too large.');
    hash.update(bytes);
  };
  return link
    .call('file.read', { directory, path, offset: 0 }, { onItem, signal })
    .then(() => hash.digest('hex'), ignoring('not-found', 'forbidden', 'invalid-request', 'limit-exceeded'));
}
