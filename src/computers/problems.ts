/** What is wrong with a Computer, for its operator. It is on record, since a caller who got the error may tell nobody. */
import { DAY_MS } from '../base/units.js';
import { ComputerError } from '../protocol/errors.js';
import type { Reprovision } from '../protocol/methods/checkpoint.js';
import type { ComputerOverview, Problem } from '../protocol/methods/computer.js';
import type { ComputerRecord } from './record.js';
import type { Records } from './records.js';

const MESSAGE_CHARACTERS_MAX = 2000;
const CRASH_SHOWN_MS = DAY_MS;

/** The work was called off or has to wait its turn, which says nothing about the Computer. */
const PASSING = ['aborted', 'revision-invalidated', 'updating', 'limit-exceeded'];

/** Without `thrown`, the work has succeeded. */
export function noteOutcome(
  records: Records,
  record: ComputerRecord,
  name: 'start' | 'recipe',
  thrown?: unknown,
): void {
  if (thrown === undefined) {
    if (record.failure?.name === name) records.update(record, { failure: undefined });
    return;
  }
  const { code, message, hint } = ComputerError.from(thrown);
  if (PASSING.includes(code) || !record.assignment) return;
  const { recipeRevision } = record.assignment;
  const at = new Date().toISOString();
  records.update(record, {
    failure: { name, message: message.slice(0, MESSAGE_CHARACTERS_MAX), hint, at, recipeRevision },
  });
}

/** The start, recipe, reprovision or checkpoint that has failed. */
export function failuresOf(
  { failure, assignment, checkpointFailure }: ComputerRecord,
  reprovision: Reprovision | undefined,
): Problem[] {
  const problems: Problem[] = [];
  if (failure && failure.recipeRevision === assignment?.recipeRevision)
    problems.push({ name: failure.name, message: failure.message, hint: failure.hint, at: failure.at });
  if (reprovision?.error) {
    const { message, hint } = reprovision.error;
    problems.push({ name: 'reprovision', message, hint, at: reprovision.endedAt });
  }
  if (checkpointFailure) problems.push({ name: 'checkpoint', message: checkpointFailure });
  return problems;
}

export function problemsOf(
  record: ComputerRecord,
  sync: ComputerOverview['sync'],
  reprovision: Reprovision | undefined,
): Problem[] {
  const { lastLoss } = record;
  const problems = failuresOf(record, reprovision);
  if (lastLoss && lastLoss.cause !== 'start-failed' && Date.now() - Date.parse(lastLoss.at) < CRASH_SHOWN_MS)
    problems.push({ name: 'crash', message: lastLoss.detail, at: lastLoss.at });
  if (sync.detail) problems.push({ name: 'sync', message: sync.detail });
  return problems;
}
