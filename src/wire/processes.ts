import * as z from 'zod';
import { KiB } from '../base/units.js';
import { time } from '../protocol/fields.js';
import { ID_CHARACTERS_MAX } from '../protocol/limits.js';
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
});
export type Command = z.infer<typeof command>;

export const exit = z.object({ exitCode: z.int(), signal: z.string().max(32).optional(), killedFor });
export type Exit = z.infer<typeof exit>;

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
  exit: exit.extend({ logTail: z.string().max(EXIT_TAIL_BYTES) }).optional(),
});
export type ProcessFacts = z.infer<typeof processFacts>;
