/** The facts about one Computer that outlive the daemon. */
import * as z from 'zod';
import { canonicalJson } from '../base/canonical.js';
import { ComputerError } from '../protocol/errors.js';
import type { Installed } from '../protocol/installed.js';
import type { Loss, Problem } from '../protocol/methods/computer.js';
import type { Recipe } from '../protocol/recipe.js';
import type { Overrun } from './fleet/disk-rules.js';
import type { StoredStatus } from './lifecycle/status.js';

export interface Secret {
  name: string;
  value: string;
  hosts: string[];
  updatedAt: string;
}

export interface Assignment {
  providerId: string;
  generation: number;
  recipe: Recipe;
  recipeRevision: number;
  /** They outlast a change of the recipe or the provider. A fork has none of its own. */
  secrets?: Secret[];
  secretsRevision?: number;
}

/**
 * How much of a recipe has been applied to a volume set: a digest for each checkout, and one for a successful setup.
 */
export const applied = z.object({ repositories: z.record(z.string(), z.string()), setup: z.string().optional() });
export type Applied = z.infer<typeof applied>;

/** A home and a workspace volume on one provider, with at most one container. The id does not reveal the owner. */
export interface VolumeSet {
  id: string;
  providerId: string;
  /**
   * A `standby` set is removed once nothing uses it. A `left` one may hold unstored files, and stays until the Computer
   * is destroyed.
   */
  use: 'current' | 'standby' | 'left';
  applied?: Applied;
  installed?: Installed;
  /** The last checkpoint that was made of these volumes, other than automatically, or restored to them. */
  checkpointId?: string;
  /** Paths from a checkpoint are waiting on these volumes to be moved into their roots. */
  hasGrafts?: boolean;
}

/**
 * Where the Computer's present files began: at this generation, from this checkpoint or else from nothing. Any other
 * checkpoint of an earlier generation is of files that have since been destroyed or replaced.
 */
export const origin = z.object({ backendGeneration: z.int(), checkpointId: z.string().optional() });
export type Origin = z.infer<typeof origin>;

/**
 * What remains of a purged User. `generation` is that of the deleted assignment. `wasDefault` means that the assignment
 * had the default provider and no recipe, so an automatic assignment is identical and keeps the generation.
 */
export const purged = z.object({ count: z.int(), generation: z.int(), wasDefault: z.boolean() });

/** Only `Records.update` changes it, and only after the database has the change. */
export type ComputerRecord = Readonly<{
  id: string;
  userId: string;
  forkId?: string;
  /** The status that the next daemon should start from. For the present state, ask the Computer's `lifecycle`. */
  status: StoredStatus;
  assignment?: Assignment;
  /** The last purge of the User that this daemon knows of. */
  purged?: z.infer<typeof purged>;
  backendGeneration: number;
  /**
   * The highest generation in the store. It is above `backendGeneration` after a renewal that never made its switch.
   */
  reservedGeneration?: number;
  lastLoss?: Loss;
  /** A start or a try of the recipe has failed, under this revision of the recipe, and none has worked since. */
  failure?: Problem & { recipeRevision: number };
  /** What the last sync of a stop could not store. */
  unstored?: string;
  /** Set while the disk is full, as measured from outside. */
  overrun?: Overrun;
  origin?: Origin;
  /** Why the last automatic checkpoint failed, if it did. */
  checkpointFailure?: string;
  /** A drain's checkpoint of everything on the volumes. A daemon that is restored from a backup prefers it to them. */
  carriedId?: string;
  volumeSets: readonly VolumeSet[];
  /** The current volume set as the store last named it. A daemon that has lost its database finds the volumes by it. */
  storedVolumeSetId?: string;
}>;

/** For calls that have no meaning for a User who never had a Computer. */
export function requireAssignment({ record }: { record: ComputerRecord }): Assignment {
  if (record.assignment) return record.assignment;
  throw new ComputerError('not-found', 'This User has no Computer.', {
    hint: '`computerd ls` or `computer.list` shows those who do.',
  });
}

export function currentVolumeSetOf(
  { volumeSets }: ComputerRecord,
  providerId: string | undefined,
): VolumeSet | undefined {
  return volumeSets.find((one) => one.use === 'current' && one.providerId === providerId);
}

/** The generation of the assignment. For a purged User, the generation that an automatic assignment would get. */
export function generationOf({ assignment, purged }: ComputerRecord): number | undefined {
  return assignment?.generation ?? (purged && purged.generation + (purged.wasDefault ? 0 : 1));
}

/** An allow-list stays unless the new recipe names a `network`, so that changing an image does not open the Computer. */
export function revised(old: Assignment | undefined, given: Recipe): Pick<Assignment, 'recipe' | 'recipeRevision'> {
  const { network } = old?.recipe ?? {};
  const wanted = given.network === undefined && typeof network === 'object' ? { ...given, network } : given;
  const taken = old?.secrets?.find(({ name }) => Object.hasOwn(wanted.environment ?? {}, name));
  if (taken)
    throw new ComputerError('conflict', `${taken.name} is a secret, so the recipe's environment cannot have it.`);
  const isSame = canonicalJson(old?.recipe) === canonicalJson(wanted);
  return { recipe: wanted, recipeRevision: (old?.recipeRevision ?? 0) + (isSame ? 0 : 1) };
}

export function noSuchFork(): ComputerError {
  return new ComputerError('not-found', 'This User has no such fork, or it was discarded.', {
    hint: '`fork.list` shows those there are.',
  });
}

export function purgedError(): ComputerError {
  return new ComputerError('aborted', 'The User was purged.');
}
