import type { z } from 'zod';
import type { WatchedField } from './revision.js';
import type { Scope } from './scopes.js';

/**
 * What the dispatcher prepares before a method runs.
 * - `daemon`: nothing; the method names no User.
 * - `user`: the User's Computer as it is, asleep or not.
 * - `tenant`: the Computer awake, with the Bot's directory restored.
 * - `desktop`: as `tenant`, and the Bot's display running. At the limit of desktops the call is refused.
 */
export type Needs = 'daemon' | 'user' | 'tenant' | 'desktop';

export function wakesComputer(needs: Needs): boolean {
  return needs === 'tenant' || needs === 'desktop';
}

/** Makes another call as the same caller, and checks its answer against `result`. Undefined if the call fails. */
export type Look = <Result>(name: string, params: object, result: z.ZodType<Result>) => Promise<Result | undefined>;

/**
 * The effect journal must not store screen contents. So a repeated call gets the screen as it is now, provided that its
 * caller may see it.
 */
interface Replay<Params, Result> {
  /** The result as the journal may keep it. */
  keep(result: Result): Result;
  /** The answer to a repeated call. */
  refresh(kept: Result, params: Params, look: Look): Promise<Result>;
}

/** How the SDK reads an endless stream. */
interface Streaming {
  /** How many items may wait for a slow reader. By default one. */
  window: number;
  /** After a dropped connection, the stream goes on with these fields of the last item as parameters. */
  resumesBy?: readonly string[];
  /** And with these fields of the last item in `expect`. */
  pinnedBy?: readonly string[];
  /** Items of this `type` only keep the connection alive, and are not passed on. */
  hiddenType?: string;
}

/** The fields of a declaration whose types follow from its schemas. */
interface Typed<Params extends z.ZodType, Result extends z.ZodType, Item extends z.ZodType> {
  params: Params;
  /** What the method streams before its result. */
  item?: Item;
  result: Result;
  /** A further scope that some parameters call for. */
  alsoNeeds?(params: z.output<Params>): Scope | undefined;
  /** With `needs: 'tenant'`: start the Bot's desktop first if there is room for it, and otherwise go on without one. */
  wantsDesktop?(params: z.output<Params>): boolean;
  /** How long the work may take once it is admitted. */
  deadlineMs?(params: z.output<Params>): number;
  /** The most that the answer can take, if that may be large. The handler runs once the daemon has room for it. */
  answerBytesMax?(params: z.output<Params>): number;
  /** Without this, a repeated `effectId` gets the first result as it was. */
  replay?: Replay<z.output<Params>, z.output<Result>>;
}

interface Traits {
  /** One sentence for the reference, which adds by itself whether the method wakes the Computer. */
  summary: string;
  /** What a token must have. `scopes.ts` says what each scope stands for. */
  scope: Scope;
  needs: Needs;
  /**
   * The call is void if one of these changes between its admission and its reply. With `controlEpoch`, it is also
   * refused while someone else holds a lease. Without this field the method is not fenced. A method that reaches the guest
   * depends at least on `backendGeneration`.
   */
  dependsOn?: readonly WatchedField[];
  /** Running the method twice differs from running it once, so it is never repeated blindly. */
  mutates?: boolean;
  /** The method works even if the recipe's checkouts or setup have failed, so that the failure can be mended. */
  mends?: boolean;
  /** Its handler has the guest check `expect.target`, which saves admission a trip there. */
  checksTarget?: boolean;
  /** Each call of the method goes into the audit log. */
  audited?: boolean;
  /** With `recording` on, each call by or for a Bot is a step in its timeline. */
  recorded?: boolean;
  /** A daemon serves the method even while another daemon owns the User. */
  anyDaemon?: boolean;
  /** The method is refused with a `forkId`. */
  primaryOnly?: boolean;
  /** The result is never kept, not even for a repeated `effectId`. */
  secretResult?: boolean;
  /** A stream that has no deadline, and ends only when it is cancelled or fails. */
  endless?: boolean;
  streaming?: Streaming;
  /** Its calls do not count toward a User's usage, since they only watch over the User. */
  unmetered?: boolean;
  /**
   * By default a drain refuses methods that would wake a Computer or change the store. `served` exempts a method that
   * helps work to end. `refused` adds a method that writes to the store but is not marked `mutates`.
   */
  whileDraining?: 'served' | 'refused';
  /** `computer.open` lists this among its `capabilities`. One method of each feature names it. */
  capability?: string;
}

export type Method = Traits & Typed<z.ZodType, z.ZodType, z.ZodType> & { example?: object };

/** Valid parameters besides the ids, for the tests that call every method. Required if the ids alone are not enough. */
type Example<Given> = Record<never, never> extends Given ? { example?: Given } : { example: Given };

export function method<
  Params extends z.ZodType,
  Result extends z.ZodType,
  const Rest extends Traits & { item?: z.ZodType },
  Item extends z.ZodType = z.ZodNever,
>(
  definition: Rest & Typed<Params, Result, Item> & NoInfer<Example<Omit<z.input<Params>, 'userId' | 'botId'>>>,
): Rest & { params: Params; result: Result } {
  return definition;
}
