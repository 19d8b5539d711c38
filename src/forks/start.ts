import { randomBytes } from 'node:crypto';
import { inParallel } from '../base/async.js';
import type { StoredCheckpoint } from '../checkpoints/checkpoint-store.js';
import { newCheckpointId } from '../checkpoints/checkpoints.js';
import type { Computer } from '../computers/computer.js';
import { digest } from '../computers/ids.js';
import type { Standby } from '../computers/link/guests.js';
import { ComputerError, invalidField } from '../protocol/errors.js';
import { branchOf } from '../protocol/methods/fork.js';
import type { Parsed } from '../protocol/methods.js';
import { copyRoots } from '../workspace/stored/copy.js';
import { type Candidate, declaring, type Experiment } from './experiments.js';
import { begin, repositoriesOf } from './git.js';
import type { ForkCall } from './services.js';

/** Starting more forks fails with `limit-exceeded` until some are discarded. */
const FORKS_PER_USER_MAX = 32;

const BUILD_WIDTH = 3;

type StartParams = Parsed<'fork.start'>;

const newId = (prefix: string) => `${prefix}-${randomBytes(6).toString('hex')}`;

/**
 * Records the experiment before anything is created for it, so that whatever a failed start leaves can be found and
 * discarded.
 */
export function planExperiment({ kept, tokenId }: ForkCall, params: StartParams): Experiment {
  if (kept.live().length + params.variants.length > FORKS_PER_USER_MAX)
    throw new ComputerError('limit-exceeded', `A User has at most ${FORKS_PER_USER_MAX} forks.`, {
      hint: 'Discard some.',
    });
  kept.trim();
  const { experiment, suite, checkpointId = newCheckpointId(), repository = '' } = params;
  const [experimentId, createdAt] = [newId('exp'), new Date().toISOString()];
  const planned = kept.experiments.put(experimentId, {
    experimentId,
    experiment,
    createdAt,
    isReady: false,
    checkpointId,
    baseCheckpointId: checkpointId,
    repository,
    suite,
  });
  for (const { name, attempt, declared } of params.variants) {
    const forkId = newId('fork');
    const declarations = declaring({ declared: {}, declaredBy: {} }, { ...params.declared, ...declared }, tokenId);
    kept.candidates.put(forkId, {
      forkId,
      experimentId,
      variant: name,
      attempt,
      branch: branchOf(experiment, { name, attempt }),
      status: 'open',
      ...declarations,
    });
  }
  return planned;
}

export async function startForks(call: ForkCall, experiment: Experiment, params: StartParams): Promise<Experiment> {
  const { computer: parent, computers, checkpoints, users, hooks, kept, signal } = call;
  const { userId } = parent.record;
  const { checkpointId } = experiment;
  if (!params.checkpointId) await parent.provisioner.ensure(await parent.lifecycle.wake(), params.git);
  const checkpoint = params.checkpointId
    ? await checkpoints.get(parent.record, checkpointId)
    : await checkpoints.create(parent, { reason: 'fork', checkpointId, signal });
  const backend = await parent.lifecycle.running();
  // A file that fails to sync is missing from the forks' roots. That does not fail the call, but raises a health
  // warning.
  if (backend) await hooks.sync(backend, { last: false });

  const forks = kept
    .candidatesOf(experiment)
    .map((candidate) => ({ candidate, fork: computers.addFork(parent, candidate.forkId) }));
  await copyRoots(
    users.of(userId),
    forks.map(({ candidate }) => users.of(userId, candidate.forkId)),
  );
  await inParallel(forks, BUILD_WIDTH, async ({ candidate, fork }) => {
    signal.throwIfAborted();
    if (params.logins) await call.copyLogins(fork.record);
    await fork.lifecycle.renew({
      reason: 'forked',
      fill: (standby) => fill({ call, params, checkpoint, candidate, fork, standby }),
    });
  });
  signal.throwIfAborted();
  return kept.experiments.put(experiment.experimentId, { ...kept.experiment(experiment.experimentId), isReady: true });
}

interface Filling {
  call: ForkCall;
  params: StartParams;
  checkpoint: StoredCheckpoint;
  candidate: Candidate;
  fork: Computer;
  standby: Standby;
}

async function fill({ call, params, checkpoint, candidate, fork, standby }: Filling): Promise<void> {
  const { checkpoints, kept, signal } = call;
  const {
    link,
    assignment: { recipe },
    identity: { imageDigest },
  } = standby;
  await checkpoints.fill(fork, standby, checkpoint, { signal });
  // An older checkpoint may predate parts of the recipe, which are applied now.
  const wasWhole = await fork.provisioner.complete(standby, params.git);
  const repository = choose(await repositoriesOf(link), params.repository);
  const { head, ...began } = await begin(
    { link, repository, signal },
    { ...params, branch: candidate.branch, env: recipe.environment },
  );
  const requestedSha = params.sha?.toLowerCase() ?? head;
  kept.amend(candidate.forkId, {
    began: { ...began, requestedSha, imageDigest, setupDigest: digest(recipe.setup ?? '', 64) },
  });

  const experiment = kept.experiment(candidate.experimentId);
  if (experiment.hasBase) return;
  // Runners have no git credentials, and may have no network. So if the first fork had to complete the recipe or check
  // out another commit, it is checkpointed, and runners are built from that checkpoint.
  const isAsCheckpointed = wasWhole && began.sha === head;
  const baseCheckpointId = isAsCheckpointed ? checkpoint.checkpointId : newCheckpointId();
  kept.experiments.put(experiment.experimentId, { ...experiment, repository, hasBase: true, baseCheckpointId });
  if (!isAsCheckpointed)
    await checkpoints.take(
      fork,
      standby,
      { reason: 'fork', checkpointId: baseCheckpointId, signal },
      call.computer.record,
    );
}

function choose(found: string[], wanted: string | undefined): string {
  const [only, other] = found;
  if (wanted === undefined ? only !== undefined && other === undefined : found.includes(wanted))
    return wanted ?? only ?? '';
  const names =
    found.length > 0
      ? `name one of ${found.slice(0, 20).join(', ')}`
      : 'there is no git repository directly under /workspace';
  throw invalidField('repository', names);
}
