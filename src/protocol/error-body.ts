// Separate from `errors.ts`, so that a page can import the errors without bundling zod.
import * as z from 'zod';
import { type ErrorCode, errorCodes } from './error-codes.js';

/** An error as it is sent. Its fields have limits, since an untrusted guest sends errors too. */
export const errorBody = z.object({
  code: z.enum(Object.keys(errorCodes) as ErrorCode[]),
  message: z.string().max(4096),
  retryable: z.boolean(),
  reason: z.string().max(64).optional(),
  hint: z.string().max(1024).optional(),
  address: z.string().max(2048).optional(),
  progress: z.object({ started: z.boolean(), actions: z.int(), characters: z.int() }).partial().optional(),
});
export type ErrorBody = z.infer<typeof errorBody>;
