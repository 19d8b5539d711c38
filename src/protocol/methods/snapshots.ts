/** The fields that the browser's snapshots and the desktop's share. */
import * as z from 'zod';
import { text } from '../fields.js';
import { PAGE_CHARACTERS_MAX } from '../limits.js';

export const words = text.min(1).max(2000);

export const elementFields = {
  ref: z.string().max(64).optional().describe('From an `accessibilitySnapshot`.'),
  role: z
    .string()
    .regex(/^[a-z]+$/, 'write a role as a snapshot prints it, such as button')
    .optional(),
  name: words.optional().describe('Any part of the name or the text, in any case.'),
  exact: z.boolean().default(false).describe('The name must be whole, and in the same case.'),
};

export const searchFields = {
  find: words.optional().describe('Only the lines with these words, wherever they are.'),
  offset: z.int().min(0).default(0).describe('How many lines to skip: `nextOffset` of the last answer.'),
  depth: z.int().min(1).optional().describe('How many levels to print.'),
  interactive: z.boolean().default(false).describe('Only headings and what can be clicked or filled.'),
};

export const viewFields = {
  view: z
    .enum(['page', 'viewport', 'changes', 'none'])
    .default('page')
    .describe("All, what is in view, what has changed since this caller's last snapshot, or nothing."),
  maxCharacters: z.int().min(0).max(PAGE_CHARACTERS_MAX).default(40_000).describe('Of the snapshot, and of the text.'),
};

export const snapshotFields = {
  accessibilitySnapshot: z.string().describe('Passwords are masked.'),
  text: z.string().optional(),
  truncated: z.boolean(),
  nextOffset: z.int().optional().describe('The `offset` at which a truncated snapshot or text goes on.'),
};
