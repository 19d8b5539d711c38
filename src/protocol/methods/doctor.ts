import * as z from 'zod';
import { time, userCall } from '../fields.js';
import { method } from '../method.js';

export const check = z.strictObject({
  name: z.string().min(1).max(2048),
  status: z.enum(['pass', 'fail']),
  detail: z.string().min(1).max(1024),
});
export type Check = z.infer<typeof check>;

export const browserIdentity = z.strictObject({
  userAgent: z.string().max(1024),
  webdriver: z.boolean(),
  brands: z.array(z.strictObject({ brand: z.string().max(256), version: z.string().max(64) })).max(32),
});
export type BrowserIdentity = z.infer<typeof browserIdentity>;

export const DOCTOR_SCHEMA_VERSION = 2;

export function checked(name: string, passes: boolean, detail: string): Check {
  return { name, status: passes ? 'pass' : 'fail', detail: detail.slice(0, 1024).toWellFormed() };
}

export const doctorMethods = {
  'computer.doctor': method({
    summary: "Check the User's Computer. It only reads: it wakes and starts nothing, and works during a takeover.",
    scope: 'computer',
    needs: 'user',
    params: userCall,
    result: z.object({
      schemaVersion: z.literal(DOCTOR_SCHEMA_VERSION),
      generation: z.int().describe('Of the backend.'),
      capturedAt: time,
      checks: z.array(check).min(1),
      summary: z.string(),
      browserIdentity: browserIdentity.optional().describe('Absent when no browser answered.'),
    }),
  }),
};
