import * as z from 'zod';
import { MINUTE_MS, MiB, SECOND_MS } from '../../base/units.js';
import { argument, empty, id, rowLimit, text, time, userCall } from '../fields.js';
import { fullSha, gitAccess, segment } from '../git.js';
import { method } from '../method.js';
import { comparison, contextCoverage, review, signedReceipt } from '../receipt.js';
import { networkSwitch } from '../recipe.js';

const sha256 = z.string().regex(/^[0-9a-f]{64}$/i, 'write a SHA-256 in hex');

const declaration = z
  .strictObject({
    inputDigest: sha256.describe('Of the task.'),
    contextDigest: sha256.describe('Of what else the agent was given.'),
    contextCoverage,
    agentId: id.describe('Names one run of an agent, so no two forks share it.'),
    model: id,
    costUsd: z.number().min(0),
  })
  .partial()
  .describe('What the daemon cannot see. A later value replaces an earlier one.');
export type Declaration = z.infer<typeof declaration>;

const inRepository = argument
  .max(1024)
  .refine(
    (path) => path.split('/').every((part) => !['', '.', '..', '.git'].includes(part)),
    'write a normalised path in the repository',
  );

const suite = z.strictObject({
  command: argument.min(1).describe('Bash, run in the repository.'),
  paths: z
    .array(inRepository)
    .max(100)
    .describe('The files and directories that make up the judge. They run as the base has them.'),
  files: z.record(inRepository, text.max(MiB)).default({}).describe('Further files for the judge, which no fork sees.'),
  control: argument.min(1).optional().describe('A contrasting command, which must pass on the candidate too.'),
  mustFailOnBase: z.boolean().default(false),
  artifacts: z.array(inRepository).max(20).default([]).describe('Files that the suite is to leave.'),
  network: networkSwitch.default('none'),
  timeoutMs: z
    .int()
    .min(SECOND_MS)
    .max(30 * MINUTE_MS)
    .default(10 * MINUTE_MS),
});
export type Suite = z.infer<typeof suite>;

const variant = z.strictObject({
  name: segment,
  attempt: z.int().min(1).max(1_000_000).default(1),
  declared: declaration.optional(),
});

export function branchOf(experiment: string, { name, attempt }: { name: string; attempt: number }): string {
  return `computerd/exp/${experiment}/${name}-a${attempt}`;
}

const fork = z.object({
  forkId: z.string(),
  variant: z.string(),
  attempt: z.int(),
  branch: z.string(),
  status: z.enum(['open', 'kept', 'discarded']),
  passed: z.boolean().optional().describe('At its last check.'),
});

const experiment = z.object({
  experimentId: z.string(),
  experiment: z.string(),
  createdAt: time,
  checkpointId: z.string(),
  repository: z.string(),
  forks: z.array(fork),
});
export type ExperimentView = z.infer<typeof experiment>;

const ofFork = userCall.extend({ forkId: id });
const ofParent = { needs: 'user', primaryOnly: true } as const;

/** These methods have no deadline: their time depends on the files and the suite, and each step has its own limit. */
const deadlineMs = () => Infinity;

export const forkMethods = {
  'fork.start': method({
    summary: 'Make a Computer for each variant from one checkpoint, and fix the suite that will judge them.',
    scope: 'forks',
    ...ofParent,
    mutates: true,
    audited: true,
    deadlineMs,
    capability: 'forks',
    params: userCall.extend({
      experiment: segment,
      variants: z
        .array(variant)
        .min(1)
        .max(16)
        .refine(
          (all) => new Set(all.map((one) => branchOf('', one).toLowerCase())).size === all.length,
          'two have the same name and attempt',
        ),
      suite,
      checkpointId: id.optional().describe('By default one is made now.'),
      repository: segment.optional().describe('Its directory under `/workspace`. Needed if there are several.'),
      sha: fullSha.optional().describe("The commit to begin at. By default the checkpoint's."),
      logins: z.boolean().default(false).describe("Give each fork a copy of the User's logins."),
      declared: declaration.optional(),
      git: gitAccess.optional(),
    }),
    example: { experiment: 'e', variants: [{ name: 'v' }], suite: { command: 'true', paths: [] } },
    result: experiment,
  }),
  'fork.list': method({
    summary: "List the User's experiments with their forks, newest first.",
    scope: 'forks',
    ...ofParent,
    params: userCall.extend({ limit: rowLimit }),
    result: z.object({ experiments: z.array(experiment) }),
  }),
  'fork.key': method({
    summary: 'The public key that receipts are checked against. It comes from the secret key, and so moves with it.',
    scope: 'forks',
    ...ofParent,
    params: userCall,
    result: z.object({ publicKey: z.string().describe('Ed25519, in hex.') }),
  }),
  'fork.challenge': method({
    summary: 'Get a value for one `fork.check` within 15 minutes. A receipt that holds it was made after this call.',
    scope: 'forks',
    ...ofParent,
    params: userCall,
    result: z.object({ challenge: z.string(), expiresAt: time }),
  }),
  'fork.check': method({
    summary: "Run the suite on the fork's files in a fresh Computer, and sign what was seen.",
    scope: 'forks',
    needs: 'user',
    mutates: true,
    deadlineMs,
    params: ofFork.extend({ declared: declaration.optional(), challenge: id.optional() }),
    example: { forkId: 'fork' },
    result: signedReceipt.extend({
      output: z.string().describe('The end of what the checks printed. It is not signed.'),
    }),
  }),
  'fork.diff': method({
    summary: 'What the candidate had changed at its last check.',
    scope: 'review',
    needs: 'user',
    params: ofFork,
    example: { forkId: 'fork' },
    result: z.object({ diff: z.string(), truncated: z.boolean(), treeSha: z.string() }),
  }),
  'fork.review': method({
    summary: "Review the candidate as it was last checked, as the token's holder.",
    scope: 'review',
    needs: 'user',
    mutates: true,
    params: ofFork.extend({
      verdict: review.shape.verdict,
      note: text.max(2000).optional(),
      treeSha: fullSha.optional().describe('From `fork.diff`. A `conflict` if another tree has been checked since.'),
    }),
    example: { forkId: 'fork', verdict: 'approved' },
    result: signedReceipt,
  }),
  'fork.compare': method({
    summary: "Say whether an experiment's checked forks can be compared, with their receipts. Wakes nothing.",
    scope: 'forks',
    ...ofParent,
    params: userCall.extend({
      experiment: id.describe('Its id, or the name of the newest.'),
      forkIds: z.array(id).max(16).optional().describe('By default all that have been checked.'),
    }),
    example: { experiment: 'e' },
    result: comparison.extend({
      receipts: z.array(signedReceipt),
      unchecked: z.array(z.string()).describe('Open forks that were left out.'),
    }),
  }),
  'fork.keep': method({
    summary:
      "Apply the candidate, as last checked, to the User's Computer. A `conflict` if that has changed since the fork.",
    scope: 'forks',
    needs: 'user',
    mutates: true,
    audited: true,
    deadlineMs,
    params: ofFork,
    example: { forkId: 'fork' },
    result: z.object({ branch: z.string(), headSha: z.string(), treeSha: z.string() }),
  }),
  'fork.discard': method({
    summary: 'Remove a fork with its files, roots, logins and checkpoints. Its receipt stays.',
    scope: 'forks',
    needs: 'user',
    mutates: true,
    audited: true,
    deadlineMs,
    params: ofFork,
    example: { forkId: 'fork' },
    result: empty,
  }),
};
