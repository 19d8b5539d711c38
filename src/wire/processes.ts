import * as z from 'zod';
import { KiB } from '../base/units.js';
import { time } from '../protocol/fields.js';
import { ID_CHARACTERS_MAX, LOG_TAIL_BYTES_MAX } from '../protocol/limits.js';
import { killedFor } from '../protocol/methods/exec.js';
import { fenceToken } from './control.js';

/** A Computer remembers this many background processes. Past it the oldest that has ended is forgotten. */
export const PROCESSES_KEPT_MAX = 512;

/** This much of a log is recorded with the exit, and so can be read while the Computer sleeps. */
export const EXIT_TAIL_BYTES = 8 * KiB;

/** Relative paths start at the absolute `directory`. A cwd or a write may not leave `boundary`. */
export const workplace = z.object({ directory: z.string(), boundary: z.string().optional() });
export type Workplace = z.infer<typeof workplace>;

export const command = workplace.extend({
  fenceToken,
  argv: z.array(z.string()),
  cwd: z.string().optional(),
  env: z.record(z.string(), z.string()),
  /** One of the daemon's own scripts, which must not depend on the User's profile. */
  skipsProfile: z.boolean().optional(),
});
export type Command = z.infer<typeof command>;

export const exit = z.object({ exitCode: z.int(), signal: z.string().max(32).optional(), killedFor });
export type Exit = z.infer<typeof exit>;

/** `start` and `end` are positions in all that a process has printed. */
export const logPart = z.object({
  text: z.string().max(LOG_TAIL_BYTES_MAX),
  start: z.int().min(0),
  end: z.int().min(0),
});
export type LogPart = z.infer<typeof logPart>;

/** A position in the output of the launch whose id ends in `launch`. */
export const logCursor = z.object({ launch: z.string(), position: z.int() });
export type LogCursor = z.infer<typeof logCursor>;

/** A cursor of an earlier launch stands for the start. */
export function positionIn(launchId: string, cursor: LogCursor | undefined): number {
  return cursor && launchId.endsWith(cursor.launch) ? cursor.position : 0;
}

export const processFacts = z.object({
  key: z.string().max(64),
  processId: z.string().max(ID_CHARACTERS_MAX),
  /** Distinguishes this launch from others with the same `processId`. */
  launchId: z.string().max(128),
  pid: z.int(),
  cwd: z.string().max(8192),
  logPath: z.string().max(256),
  startedAt: time,
  isStopped: z.boolean().optional(),
  exit: exit
    .extend({
      logTail: z.string().max(EXIT_TAIL_BYTES),
      /** How much it had printed. */
      logBytes: z.int().min(0).optional(),
      /** It ended because the Computer was being stopped. */
      isInterrupted: z.boolean().optional(),
    })
    .optional(),
});
export type ProcessFacts = z.infer<typeof processFacts>;
