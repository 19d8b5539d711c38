/** How the `workspace.*` file methods build their results. */
import { ComputerError } from '../../protocol/errors.js';
import type { Declined } from '../../protocol/methods/workspace.js';
import { pathProblem } from '../../protocol/paths.js';
import type { Generation } from '../../protocol/roots.js';
import { isDisplaced } from '../../stores/ownership.js';
import { EMPTY_HASH } from '../../wire/files.js';
import type { Catalogue } from '../stored/catalogue.js';
import type { Version } from '../stored/facts.js';

/** Thrown inside `answer` to make the method return a status other than `ok`. */
export class Decline extends Error {
  constructor(
    readonly status: Declined['status'],
    detail: string,
    readonly generation?: Generation,
  ) {
    super(detail);
  }
}

/**
 * Runs `work`, and turns a failure that the caller can act on, such as a conflict, into a result with a status. An
 * invalid request, an exceeded limit and a cancellation are still thrown.
 */
export async function answer<Fields>(work: () => Promise<Fields>): Promise<({ status: 'ok' } & Fields) | Declined> {
  try {
    return { status: 'ok', ...(await work()) };
  } catch (error) {
    if (error instanceof Decline) return { status: error.status, detail: error.message, generation: error.generation };
    if (!(error instanceof ComputerError)) throw error;
    const detail = [error.message, error.hint].filter(Boolean).join(' ');
    if (isDisplaced(error) || error.reason === 'mount_taken') return { status: 'refused', detail };
    if (error.code === 'provider-unavailable' || error.code === 'provider-failure')
      return { status: 'unavailable', detail };
    throw error;
  }
}

export function requireNormal(path: string, problem = pathProblem(path)): void {
  if (problem) throw new Decline('refused', `The path ${problem}.`);
}

export function requireAt(catalogue: Catalogue, path: string): Version {
  const version = catalogue.at(path);
  if (!version) throw new Decline('not-found', `Nothing is stored at ${JSON.stringify(path)}.`);
  return version;
}

export function generationOf(catalogue: Catalogue, version: Version): Generation {
  const { path, generationId, writtenAt, writer, content, conflict } = version;
  const { type = 'tombstone', hash = EMPTY_HASH, size = 0, mode = 0 } = content ?? {};
  const generation: Generation = { path, generationId, type, contentHash: hash, size, mode, writtenAt, writer };
  return conflict ? { ...generation, conflict: catalogue.resolvedAt(generationId) ? 'resolved' : 'open' } : generation;
}
