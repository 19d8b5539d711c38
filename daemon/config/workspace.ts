/** The keys about durable files. */
import * as z from 'zod';
import { DAY_MS, GiB, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../src/base/units.js';
import { layoutEntries } from '../../src/workspace/layout-entries.js';
import { path, webUrl } from './fields.js';

/**
 * What sync ignores by default: files that a tool can regenerate. Names that people also use for their own work, such
 * as `build/`, are not listed.
 */
const REBUILDABLE = [
  'node_modules/',
  '.pnpm-store/',
  '.next/',
  '.turbo/',
  '.venv/',
  '__pycache__/',
  '.mypy_cache/',
  '.pytest_cache/',
  '.ruff_cache/',
  '.tox/',
  '.gradle/',
  '.cache/',
  '*.crdownload',
];

const diskStore = z.strictObject({ type: z.literal('disk').default('disk'), path: path.optional() });

const s3Store = z.strictObject({
  type: z.literal('s3'),
  bucket: z
    .string()
    .regex(/^[\w.-]{1,255}$/, "write the bucket's name alone, with any folder as `prefix`")
    .refine(
      (name) => !/--xa?-s3$/.test(name),
      'a directory bucket cannot list keys in order; use a general purpose bucket',
    ),
  prefix: z
    .string()
    .regex(
      /^([\w-][\w.-]*(\/|$))*$/,
      'write folders of letters, digits, dots, hyphens and underscores, such as hosts/one',
    )
    .transform((prefix) => prefix.replace(/(?<=[^/])$/, '/'))
    .default(''),
  endpoint: webUrl
    .refine(
      (url) => !/^\w+:\/\/([\w.-]+\.)?storage\.([\w.-]+\.)?googleapis\.com([:/]|$)/i.test(url),
      'Google Cloud Storage ignores `If-None-Match` on a write, so it could lose files; use another store',
    )
    .optional(),
  region: z
    .string()
    .regex(/^[\w-]+$/, 'write a name such as eu-west-1')
    .optional(),
  forcePathStyle: z.boolean().optional(),
});

export const workspaceKeys = {
  store: z.discriminatedUnion('type', [diskStore, s3Store], { error: 'use disk or s3' }).prefault({}),
  ownerSilenceMs: z
    .int()
    .min(SECOND_MS)
    .max(DAY_MS)
    .default(2 * MINUTE_MS),
  workspace: z
    .strictObject({
      layout: layoutEntries.default([]),
      quotaBytes: z
        .int()
        .min(1)
        .default(100 * GiB),
      historyDays: z.number().min(0).max(36_500).default(30),
      versionsMax: z.int().min(0).default(100),
      collectIntervalMs: z
        .int()
        .min(SECOND_MS)
        .max(30 * DAY_MS)
        .default(6 * HOUR_MS),
    })
    .prefault({}),
  checkpoints: z
    .strictObject({
      intervalMs: z
        .int()
        .min(SECOND_MS)
        .max(30 * DAY_MS)
        .default(10 * MINUTE_MS),
    })
    .prefault({}),
  sync: z
    .strictObject({
      scanIntervalMs: z.int().min(SECOND_MS).max(DAY_MS).default(MINUTE_MS),
      fileBytesMax: z
        .int()
        .min(1)
        .default(16 * GiB),
      watch: z.boolean().default(true),
      ignore: z.array(z.string().max(1024)).max(1000).default(REBUILDABLE),
    })
    .prefault({}),
};
