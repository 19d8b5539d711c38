import type { Operation } from '../../src/fence/operation.js';
import { ComputerError, type Progress } from '../../src/protocol/errors.js';
import type { Expectation } from '../../src/protocol/revision.js';

/** The error for a call that failed after it was admitted: why, how much of it ran, and whether to try again. */
export function explainFailure(
  thrown: unknown,
  operation: Operation,
  { mutates, pinned }: { mutates: boolean; pinned?: Expectation },
): ComputerError {
  const met = ComputerError.from(thrown);
  // If the call was aborted, the abort is the cause, and the handler's own error is only a consequence.
  const error = operation.signal.aborted ? ComputerError.from(operation.signal.reason) : met;
  const invalidated = error.code === 'revision-invalidated';
  if (!mutates) {
    const pinsRevision = Object.keys(pinned ?? {}).some((field) => field !== 'assignmentGeneration');
    return invalidated ? error.with({ retryable: !pinsRevision }) : error;
  }
  if (error.reason === 'link_lost') {
    return new ComputerError('outcome-unknown', `${error.message} The call may have run, in whole or in part.`, {
      reason: error.reason,
    });
  }
  const progress = met.progress ?? operation.progress;
  if (!progress && !invalidated && !operation.signal.aborted) return error;
  return error.with({ message: `${error.message} ${describe(progress)}`, progress, retryable: false });
}

function describe(progress: Progress | undefined): string {
  if (progress?.started !== undefined)
    return progress.started ? 'The command had started.' : 'The command did not start.';
  if (progress?.actions === undefined) return 'It is not known how much of the call ran.';
  const typed = progress.characters ? `, and ${progress.characters} characters of the next` : '';
  return `${progress.actions} of its actions ran${typed}.`;
}
