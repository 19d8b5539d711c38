import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Challenges } from '../../src/forks/challenges.js';
import { compareReceipts, verifyReceipt } from '../../src/forks/receipts/index.js';
import { Signer } from '../../src/forks/receipts/signatures.js';
import { reasonCodes } from '../../src/protocol/receipt.js';
import { State } from '../../src/state/state.js';
import { digest } from '../support/pixels.js';
import { scratchDirectory } from '../support/scratch.js';

const sha = (text) => digest(text).slice(0, 40);
const AT = '2030-01-01T00:00:00.000Z';

function receiptOf(name) {
  const digests = (...fields) => Object.fromEntries(fields.map((field) => [`${field}Digest`, digest(field)]));
  return {
    ...{
      version: 1,
      experimentId: 'exp',
      experiment: 'sum',
      checkedAt: AT,
      authors: [{ tokenId: name }],
      declared: {},
    },
    source: {
      ...{
        requestedSha: sha('base'),
        observedSha: sha('base'),
        checkpointId: 'checkpoint',
        contextCoverage: 'complete',
      },
      ...digests('dirty', 'image', 'setup', 'input', 'context'),
    },
    result: {
      ...{ attemptId: name, variant: name, attempt: 1, machineId: name, agentId: name, branch: name },
      ...{ finalSha: sha(name), treeSha: sha(name), treeVerified: true, diffDigest: digest(name) },
      artifacts: [{ path: 'log', digest: digest(name) }],
    },
    suite: {
      ...{ digest: digest('suite'), passed: true, editedPaths: [] },
      checks: [{ name: 'suite', status: 'passed', exitCode: 0 }],
      runner: { id: name, providerId: 'docker', network: 'none', ...digests('image') },
    },
    review: { reviewer: { tokenId: 'reviewer' }, independent: true, verdict: 'approved', at: AT },
  };
}

/** Compares two sound receipts, after `change` has had them. */
function compareAfter(change) {
  const receipts = ['a', 'b'].map(receiptOf);
  change(receipts);
  return compareReceipts(receipts);
}

const set = (part, fields) => (receipt) => Object.assign(receipt[part], fields);
const first = (part, fields) => (receipts) => set(part, fields)(receipts[0]);
const all = (part, fields) => (receipts) => receipts.forEach(set(part, fields));
const checks = (passed, ...rows) =>
  first('suite', { passed, checks: rows.map(([name, status, exitCode]) => ({ name, status, exitCode })) });

/** For each reason, changes that give it and no other. */
const CAUSES = {
  'sha-mismatch': [all('source', { observedSha: sha('other') })],
  'source-differs': [
    first('source', { requestedSha: sha('other'), observedSha: sha('other') }),
    first('source', { checkpointId: 'other' }),
    ...['dirty', 'image', 'setup', 'input', 'context'].map((field) =>
      first('source', { [`${field}Digest`]: digest('other') }),
    ),
  ],
  'suite-differs': [first('suite', { digest: digest('other') })],
  'too-few-receipts': [(receipts) => receipts.pop(), (receipts) => receipts.splice(0)],
  'identity-missing': [
    all('result', { agentId: undefined }),
    ...['attemptId', 'machineId', 'agentId', 'branch'].map((field) => first('result', { [field]: ' ' })),
  ],
  'identity-repeated': ['attemptId', 'machineId', 'agentId', 'branch'].map((field) =>
    all('result', { [field]: 'same' }),
  ),
  'digest-malformed': [
    all('source', { inputDigest: undefined }),
    all('source', { requestedSha: 'abc1234', observedSha: 'abc1234' }),
    all('suite', { digest: 'g'.repeat(64) }),
    first('result', { finalSha: 'main' }),
    first('result', { diffDigest: sha('short') }),
    first('result', { artifacts: [{ path: 'log', digest: '' }] }),
  ],
  'tree-unverified': [first('result', { treeVerified: false })],
  'context-incomplete': ['truncated', 'unknown'].map((contextCoverage) => all('source', { contextCoverage })),
  'checks-skipped': [
    checks(false),
    checks(false, ['suite', 'skipped']),
    checks(false, ['suite', 'passed', 0], ['control', 'skipped']),
  ],
  'exit-code-contradicts': [
    checks(true, ['suite', 'passed', 1]),
    checks(true, ['suite', 'passed']),
    checks(false, ['suite', 'failed', 0]),
    checks(true, ['suite', 'failed', 1]),
  ],
  'artifacts-missing': [first('result', { artifacts: [] }), first('result', { artifacts: [{ path: 'report' }] })],
  'review-missing': [([receipt]) => delete receipt.review],
  'review-not-independent': [first('review', { independent: false })],
};

const codesOf = ({ reasons }) => [...new Set(reasons.map(({ code }) => code))];

for (const [verdict, codes] of Object.entries(reasonCodes))
  test.for(codes)(`%s is ${verdict}`, (code) => {
    const outcomes = CAUSES[code].map(compareAfter).map((outcome) => [outcome.verdict, codesOf(outcome)]);
    expect(outcomes).toEqual(CAUSES[code].map(() => [verdict, [code]]));
  });

test('failed tests, a rejection and hex in another case are comparable', () => {
  for (const change of [
    checks(false, ['base', 'failed', 1], ['suite', 'failed', 1]),
    first('review', { verdict: 'rejected' }),
    first('source', { observedSha: sha('base').toUpperCase(), inputDigest: digest('input').toUpperCase() }),
    first('suite', { digest: digest('suite').toUpperCase() }),
  ])
    expect(compareAfter(change)).toMatchObject({ verdict: 'comparable', reasons: [] });
});

test('every reason is given, in one order, and different inputs come first', () => {
  const codes = Object.keys(CAUSES).filter((code) => !/too-few|review-not|exit-code|source-differs/.test(code));
  const spoil = (chosen) => (receipts) => {
    for (const code of chosen) CAUSES[code][0](receipts);
  };
  const holds = (chosen) => {
    const outcome = compareAfter(spoil(chosen));
    expect(codesOf(outcome)).toEqual(codes.filter((code) => chosen.includes(code)));
    expect(outcome.verdict).toBe(
      chosen.some((code) => /sha-|suite-/.test(code)) ? 'different-inputs' : 'incomplete-evidence',
    );
  };
  fc.assert(fc.property(fc.shuffledSubarray(codes, { minLength: 1 }), holds), { seed: 1 });
});

test('a missing cost is never zero', () => {
  expect(compareAfter(() => {}).cost).toEqual({ coverage: 'unknown' });
  expect(compareAfter(first('result', { costUsd: 0 })).cost).toEqual({ coverage: 'partial', knownUsd: 0 });
  expect(compareAfter(all('result', { costUsd: 1.5 })).cost).toEqual({ coverage: 'complete', knownUsd: 3 });
});

test('a receipt verifies in any layout, and not with any field changed, added or removed', () => {
  const signer = new Signer(Buffer.alloc(32, 1));
  const { publicKey } = signer;
  const signed = signer.sign({ ...receiptOf('a'), challenge: 'fresh' });
  const reordered = { ...signed, receipt: Object.fromEntries(Object.entries(signed.receipt).reverse()) };
  expect(verifyReceipt(reordered, { publicKey, challenge: 'fresh' })).toEqual(signed.receipt);
  expect(() => verifyReceipt(signed, { publicKey, challenge: 'other' })).toThrow('challenge');
  expect(() => verifyReceipt(signed, { publicKey: new Signer(Buffer.alloc(32, 2)).publicKey })).toThrow('signature');

  const rejects = () =>
    expect(() => verifyReceipt(signed, { publicKey })).toThrow(expect.objectContaining({ reason: 'receipt_rejected' }));
  const tamper = (object) => {
    for (const [key, value] of Object.entries(object)) {
      if (typeof value === 'object') tamper(value);
      for (const other of [undefined, { string: `${value}0`, number: value + 1, boolean: !value }[typeof value]]) {
        object[key] = other;
        rejects();
      }
      object[key] = value;
    }
  };
  tamper(signed);
  signed.receipt.suite.added = true;
  rejects();
});

test('a challenge is good once, for 15 minutes, and for its own User', () => {
  const state = new State(join(scratchDirectory(), 'state.db'));
  const [own, others] = ['own', 'other'].map((id) => new Challenges(state, id));
  const [timely, late] = [own.issue(0).challenge, own.issue(0).challenge];
  expect(() => others.spend(timely, 0)).toThrow('challenge');
  own.spend(timely, 15 * 60_000 - 1);
  expect(() => own.spend(timely, 0)).toThrow('challenge');
  expect(() => own.spend(late, 15 * 60_000)).toThrow('challenge');
  state.close();
});
