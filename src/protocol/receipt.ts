/** What the daemon attests of one fork. The schemas check shapes only: judging the values is the comparison's job. */

import * as z from 'zod';
import { time } from './fields.js';
import { networkSwitch } from './recipe.js';

export const RECEIPT_VERSION = 1;

const hex = z.string();

export const contextCoverage = z.enum(['complete', 'truncated', 'unknown']);

export const identity = z.object({ tokenId: z.string(), botId: z.string().optional() });
export type Identity = z.infer<typeof identity>;

const source = z.object({
  requestedSha: hex,
  observedSha: hex,
  dirtyDigest: hex.describe('Of the uncommitted changes that the fork began with.'),
  checkpointId: z.string(),
  imageDigest: hex,
  setupDigest: hex,
  inputDigest: hex.optional(),
  contextDigest: hex.optional(),
  contextCoverage,
});

const result = z.object({
  attemptId: z.string().describe("The fork's id."),
  variant: z.string(),
  attempt: z.int(),
  machineId: z.string().describe("The fork's `computerId`."),
  agentId: z.string().optional(),
  model: z.string().optional(),
  branch: z.string(),
  finalSha: hex.describe("The candidate's last commit."),
  treeSha: hex.describe('The git tree of its files, uncommitted changes included.'),
  treeVerified: z.boolean().describe('Whether the runner was seen to hold the base, and then exactly that tree.'),
  diffDigest: hex,
  artifacts: z.array(
    z.object({ path: z.string(), digest: hex.optional().describe('Absent if the suite did not leave it.') }),
  ),
  costUsd: z.number().optional(),
});

const check = z.object({
  name: z.enum(['base', 'suite', 'control']),
  status: z
    .enum(['passed', 'failed', 'skipped'])
    .describe('`base` is the suite without the candidate, and is meant to fail.'),
  exitCode: z.int().optional().describe('124 after a timeout.'),
  durationMs: z.int().optional(),
});
export type SuiteCheck = z.infer<typeof check>;

export const review = z.object({
  reviewer: identity,
  independent: z.boolean(),
  verdict: z.enum(['approved', 'rejected']),
  note: z.string().optional(),
  at: time,
});
export type Review = z.infer<typeof review>;

export const receipt = z.object({
  version: z.int(),
  experimentId: z.string(),
  experiment: z.string(),
  checkedAt: time,
  challenge: z.string().optional(),
  source,
  result,
  suite: z.object({
    digest: hex,
    passed: z.boolean(),
    checks: z.array(check),
    editedPaths: z
      .array(z.string())
      .describe("The suite's own files that the candidate changed. It ran without those changes."),
    runner: z.object({
      id: z.string(),
      providerId: z.string(),
      imageDigest: hex,
      network: z.enum([...networkSwitch.options, 'allow-list']),
    }),
  }),
  authors: z.array(identity).describe('Who worked on the fork.'),
  review: review.optional(),
  declared: z
    .record(z.string(), z.string())
    .describe('The fields that the daemon did not observe, each with the token that gave it.'),
});
export type Receipt = z.infer<typeof receipt>;

export const signedReceipt = z.object({ receipt, signature: z.string().describe('Ed25519, in hex.') });
export type SignedReceipt = z.infer<typeof signedReceipt>;

/** The reasons for each verdict, in the order in which a comparison lists them. */
export const reasonCodes = {
  'different-inputs': ['sha-mismatch', 'source-differs', 'suite-differs'],
  'incomplete-evidence': [
    'too-few-receipts',
    'identity-missing',
    'identity-repeated',
    'digest-malformed',
    'tree-unverified',
    'context-incomplete',
    'checks-skipped',
    'exit-code-contradicts',
    'artifacts-missing',
    'review-missing',
    'review-not-independent',
  ],
} as const;

export const comparison = z.object({
  verdict: z.enum(['different-inputs', 'incomplete-evidence', 'comparable']),
  reasons: z.array(z.object({ code: z.enum(Object.values(reasonCodes).flat()), detail: z.string() })),
  cost: z.object({
    coverage: z.enum(['complete', 'partial', 'unknown']),
    knownUsd: z.number().optional().describe('The sum of those that were declared.'),
  }),
});
export type Comparison = z.infer<typeof comparison>;
