import type { z } from 'zod';
import type { WatchedField } from './revision.js';
import type { Scope } from './scopes.js';

/**
 * What the dispatcher prepares before a method runs.
 * - `daemon`: nothing; the method names no User.
 * - `user`: the User's Computer as it is, asleep or not.
 * - `desktop`: the Computer awake, with the Bot's directory restored and its display running.
 */
export type Needs = 'daemon' | 'user' | 'desktop';

export interface Method<Params extends z.ZodType = z.ZodType> {
  summary: string;
  scope: Scope;
  /** A further scope that some parameters call for. */
  alsoNeeds?(params: z.output<Params>): Scope | undefined;
  needs: Needs;
  /**
   * The call is void if one of these changes between its admission and its reply. With `controlEpoch`, it is also
   * refused while someone else holds a lease.
   */
  dependsOn?: readonly WatchedField[];
  /** Running it twice differs from running it once, so it is never repeated blindly. */
  mutates?: boolean;
  /** Each call of it goes into the audit log. */
  audited?: boolean;
  /** A daemon serves it even while another one owns the User. */
  anyDaemon?: boolean;
  /** It is refused with a `forkId`. */
  primaryOnly?: boolean;
  /** Its result is never kept, not even for a repeated `effectId`. */
  secretResult?: boolean;
  /** A stream that has no deadline, and ends only when it is cancelled or fails. */
  endless?: boolean;
  /** How long the work may take once it is admitted. */
  deadlineMs?(params: z.output<Params>): number;
  params: Params;
  /** What the method streams before its result. */
  item?: z.ZodType;
  result: z.ZodType;
}

export function method<
  Params extends z.ZodType,
  const Rest extends Omit<Method, 'params' | 'deadlineMs' | 'alsoNeeds'>,
>(definition: Rest & Pick<Method<Params>, 'params' | 'deadlineMs' | 'alsoNeeds'>): Rest & { params: Params } {
  return definition;
}
