/** What a Computer may reach, and the container that it needs for that. */
import { ComputerError } from '../protocol/errors.js';
import type { NetworkPolicy } from '../protocol/recipe.js';
import type { Connectivity } from '../providers/provider.js';
import type { ComputerRecord, Secret } from './record.js';
import type { ComputerSettings } from './settings.js';

export interface NetworkTerms {
  network: NetworkPolicy;
  secrets: Secret[];
}

/** A fork and its runners follow the User's own Computer as that is now, unless they are to have no network. */
export function networkTermsOf(
  { record, primary }: { record: ComputerRecord; primary: ComputerRecord },
  assignment = record.assignment,
): NetworkTerms {
  const ruling = record.forkId && assignment?.recipe.network !== 'none' ? primary.assignment : assignment;
  return { network: ruling ? (ruling.recipe.network ?? 'default') : 'none', secrets: ruling?.secrets ?? [] };
}

export function connectivityFor({ network, secrets }: NetworkTerms, { hasInternet }: ComputerSettings): Connectivity {
  if (network === 'none') return 'none';
  return network === 'default' && secrets.length === 0 && hasInternet ? 'direct' : 'gateway';
}

/** The gateway can enforce any terms, so a container that has it never needs replacing. */
export function suffices(present: Connectivity, wanted: Connectivity): boolean {
  return present === 'gateway' || present === wanted;
}

/** Whether the container reaches what its terms forbid. */
export function isTooOpen(present: Connectivity, wanted: Connectivity): boolean {
  return present === 'direct' && wanted !== 'direct';
}

export function tooOpen(): ComputerError {
  return new ComputerError('aborted', 'Its container has a network of its own, but must now go through the gateway.');
}
