import * as z from 'zod';
import { text } from './fields.js';

const line = text.regex(/^\P{Cc}+$/u, 'must be one line, and not empty');

/** A URL that git cannot take for an option or a remote helper, and that holds no password. */
export const repositoryUrl = line
  .max(2048)
  .regex(/^((https?|ssh|git|file):\/\/|\/|[\w.-]+@[\w.-]+:)\S*$/, 'write an https, ssh, git or file URL')
  .refine(
    (url) => !/^(https?:\/\/[^/]*@|\w+:\/\/[^/@]*:[^/@]*@)/.test(url),
    'must hold no credentials; pass them as `git`',
  );

export const gitRef = z
  .string()
  .max(255)
  .regex(/^\w[\w./@+-]*$/, 'write a branch, a tag or a SHA');

export const fullSha = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/i, 'write a full SHA');

/** One part of a branch's name, or the name of a directory. */
export const segment = z
  .string()
  .max(64)
  .regex(
    /^[A-Za-z0-9][\w.-]*$/,
    'use letters, digits, dots, hyphens and underscores, beginning with a letter or a digit',
  )
  .refine(
    (name) => !/\.\.|\.$|\.lock$/.test(name),
    'git takes no `..` in a name, and none that ends in `.` or `.lock`',
  );

const credential = z.strictObject({
  url: line
    .max(2048)
    .regex(/^https?:\/\/[^\s=@]+$/, 'write an http or https URL')
    .describe('A host, or a path on one. They go only to URLs at or below it.'),
  username: line.max(1024),
  password: line.max(8192),
});

export const gitAccess = z
  .strictObject({
    credentials: z.array(credential).max(20).optional(),
    author: z.strictObject({ name: line.max(256), email: line.max(256) }).optional(),
  })
  .describe('For git, during this call only. It is never stored.');
export type GitAccess = z.infer<typeof gitAccess>;
