import { canonicalJson } from '../base/canonical.js';
import { newCheckpointId } from '../checkpoints/checkpoints.js';
import { digest } from '../computers/ids.js';
import { noSuchFork } from '../computers/record.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { RECEIPT_VERSION, type Receipt } from '../protocol/receipt.js';
import { declaring, judged } from './experiments.js';
import { hasPassed } from './receipts/compare.js';
import { judgeBase, judgeCandidate } from './runner.js';
import type { ForkCall } from './services.js';

const DECLARED_SOURCE = ['inputDigest', 'contextDigest', 'contextCoverage'];

/**
 * Checks a fork and signs a receipt. Nothing that runs in the fork is trusted: only a checkpoint of its files is used.
 */
export async function checkFork(
  call: ForkCall,
  { forkId, challenge, declared: declaration = {} }: Parsed<'fork.check'>,
): Promise<Result<'fork.check'>> {
  const { computer: fork, checkpoints, kept, signer, tokenId, signal } = call;
  const { began, experimentId, variant, attempt, branch } = kept.candidate(forkId);
  if (!began) throw noSuchFork();
  let experiment = kept.experiment(experimentId);
  const checkpointId = newCheckpointId();
  return checkpoints.holding(checkpointId, async () => {
    const files = await checkpoints.create(fork, { reason: 'check', checkpointId, signal });
    const authors = kept.authorsOf(forkId);
    if (experiment.suite.mustFailOnBase && !experiment.baseCheck)
      experiment = kept.experiments.put(experimentId, {
        ...experiment,
        baseCheck: await judgeBase(call, experiment, began),
      });
    const {
      sha: finalSha,
      tree: treeSha,
      diff,
      truncated,
      output,
      ...seen
    } = await judgeCandidate(call, experiment, files);
    signal.throwIfAborted();

    const candidate = kept.candidate(forkId);
    const declarations = declaring(candidate, declaration, tokenId);
    const { inputDigest, contextDigest, contextCoverage = 'unknown', ...agent } = declarations.declared;
    const { requestedSha, sha: observedSha, dirtyDigest, imageDigest, setupDigest } = began;
    const earlier = candidate.checked?.receipt;
    const review =
      earlier?.result.treeSha === treeSha && earlier.result.finalSha === finalSha ? earlier.review : undefined;
    const { checks, editedPaths, runner, diffDigest, artifacts } = seen;
    const receipt: Receipt = {
      version: RECEIPT_VERSION,
      experimentId,
      experiment: experiment.experiment,
      checkedAt: new Date().toISOString(),
      challenge,
      source: {
        ...{ requestedSha, observedSha, dirtyDigest, checkpointId: experiment.checkpointId },
        ...{ imageDigest, setupDigest, inputDigest, contextDigest, contextCoverage },
      },
      result: {
        ...{ attemptId: forkId, variant, attempt, machineId: fork.record.id, branch, ...agent },
        ...{
          finalSha,
          treeSha,
          treeVerified: seen.isVerified && seen.isWhole && seen.baseTree === began.tree,
          diffDigest,
          artifacts,
        },
      },
      suite: {
        digest: digest(canonicalJson(experiment.suite), 64),
        passed: hasPassed(checks),
        checks,
        editedPaths,
        runner,
      },
      authors,
      review: review && judged(review, authors),
      declared: Object.fromEntries(
        Object.entries(declarations.declaredBy).map(([field, by]) => [
          `${DECLARED_SOURCE.includes(field) ? 'source' : 'result'}.${field}`,
          by,
        ]),
      ),
    };
    call.state.transaction(() => {
      kept.diffs.put(forkId, { diff, truncated });
      kept.amend(forkId, { ...declarations, checked: { checkpointId, receipt } });
    });
    return { ...signer.sign(receipt), output };
  });
}
