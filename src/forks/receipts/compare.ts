import { type Comparison, type Receipt, reasonCodes } from '../../protocol/receipt.js';

type Code = Comparison['reasons'][number]['code'];

/** Checks one property of the receipts, and returns a message for each violation. */
type Rule = (receipts: Receipt[]) => string[];

const DIGEST = /^[0-9a-f]{64}$/i;
const SHA = /^([0-9a-f]{40}|[0-9a-f]{64})$/i;

const SOURCE_FIELDS = [
  'requestedSha',
  'observedSha',
  'dirtyDigest',
  'checkpointId',
  'imageDigest',
  'setupDigest',
  'inputDigest',
  'contextDigest',
  'contextCoverage',
] as const;
const IDENTITIES = ['attemptId', 'machineId', 'agentId', 'branch'] as const;

const folded = (value = '') => (/^[0-9a-f]+$/i.test(value) ? value.toLowerCase() : value);
const differ = (values: (string | undefined)[]) => new Set(values.map(folded)).size > 1;

/** A rule about each receipt alone. */
function each(faultsOf: (receipt: Receipt) => (string | false)[]): Rule {
  return (receipts) =>
    receipts.flatMap((receipt) =>
      faultsOf(receipt).flatMap((fault) =>
        fault ? `${receipt.result.variant}-a${receipt.result.attempt}: ${fault}` : [],
      ),
    );
}

function digestsOf({ source, result, suite }: Receipt): [name: string, value: string | undefined, form: RegExp][] {
  const { requestedSha, observedSha, dirtyDigest, imageDigest, setupDigest, inputDigest, contextDigest } = source;
  const { finalSha, treeSha, diffDigest, artifacts } = result;
  const named = (values: Record<string, string | undefined>, form: RegExp) =>
    Object.entries(values).map(([name, value]): [string, string | undefined, RegExp] => [name, value, form]);
  return [
    ...named({ requestedSha, observedSha, finalSha, treeSha }, SHA),
    ...named({ dirtyDigest, imageDigest, setupDigest, inputDigest, contextDigest, diffDigest }, DIGEST),
    ...named({ "the suite's digest": suite.digest, "the runner's imageDigest": suite.runner.imageDigest }, DIGEST),
    ...artifacts.flatMap(({ path, digest }) =>
      digest === undefined ? [] : named({ [`the digest of ${path}`]: digest }, DIGEST),
    ),
  ];
}

const RULES: Record<Code, Rule> = {
  'sha-mismatch': each(({ source: { requestedSha, observedSha } }) => [
    differ([requestedSha, observedSha]) && `it began at ${observedSha}, not at ${requestedSha}`,
  ]),
  'source-differs': (receipts) =>
    SOURCE_FIELDS.filter((field) => differ(receipts.map(({ source }) => source[field]))).map(
      (field) => `${field} differs`,
    ),
  'suite-differs': (receipts) =>
    differ(receipts.map(({ suite }) => suite.digest)) ? ['they were judged by different suites'] : [],
  'too-few-receipts': ({ length }) => (length < 2 ? [`a comparison takes two receipts, and has ${length}`] : []),
  'identity-missing': each(({ result }) => IDENTITIES.map((field) => !result[field]?.trim() && `it has no ${field}`)),
  'identity-repeated': (receipts) =>
    IDENTITIES.flatMap((field) => {
      const given = receipts.flatMap(({ result }) => result[field]?.trim() || []);
      return new Set(given).size < given.length ? `two have the same ${field}` : [];
    }),
  'digest-malformed': each((receipt) =>
    digestsOf(receipt).map(
      ([name, value, form]) => !form.test(value ?? '') && `${name} is ${value ? 'malformed' : 'missing'}`,
    ),
  ),
  'tree-unverified': each(({ result }) => [!result.treeVerified && 'the tree that was checked is not verified']),
  'context-incomplete': each(({ source }) => [
    source.contextCoverage !== 'complete' && `its context is ${source.contextCoverage}`,
  ]),
  'checks-skipped': each(({ suite: { checks } }) => [
    !checks.some(({ name }) => name === 'suite') && 'the suite did not run',
    ...checks.map(({ name, status }) => status === 'skipped' && `the ${name} was skipped`),
  ]),
  'exit-code-contradicts': each(({ suite: { checks, passed } }) => [
    ...checks.map(({ name, status, exitCode }) => {
      const implied = exitCode === undefined ? 'skipped' : exitCode === 0 ? 'passed' : 'failed';
      return status !== 'skipped' && status !== implied && `the ${name} ${status} with exit code ${exitCode ?? 'none'}`;
    }),
    passed !== hasPassed(checks) && 'its verdict does not follow from its checks',
  ]),
  'artifacts-missing': each(({ result: { artifacts } }) => [
    artifacts.length === 0 && 'it has no artifacts',
    ...artifacts.map(({ path, digest }) => digest === undefined && `${path} is missing`),
  ]),
  'review-missing': each(({ review }) => [!review && 'nobody has reviewed it']),
  'review-not-independent': each(({ review }) => [review?.independent === false && 'its reviewer worked on it']),
};

export function hasPassed(checks: Receipt['suite']['checks']): boolean {
  return (
    checks.some(({ name }) => name === 'suite') &&
    checks.every(({ name, status }) => status === (name === 'base' ? 'failed' : 'passed'))
  );
}

/**
 * Decides whether these attempts had the same inputs and were judged alike. It neither ranks them nor checks
 * signatures.
 */
export function compareReceipts(receipts: Receipt[]): Comparison {
  const reasonsFor = (codes: readonly Code[]) =>
    codes.flatMap((code) => RULES[code](receipts).map((detail) => ({ code, detail })));
  const [different, incomplete] = [
    reasonsFor(reasonCodes['different-inputs']),
    reasonsFor(reasonCodes['incomplete-evidence']),
  ];
  const verdict =
    different.length > 0 ? 'different-inputs' : incomplete.length > 0 ? 'incomplete-evidence' : 'comparable';
  return { verdict, reasons: [...different, ...incomplete], cost: costOf(receipts) };
}

function costOf(receipts: Receipt[]): Comparison['cost'] {
  const costs = receipts.flatMap(({ result: { costUsd } }) =>
    typeof costUsd === 'number' && costUsd >= 0 && costUsd < Infinity ? costUsd : [],
  );
  if (costs.length === 0) return { coverage: 'unknown' };
  return {
    coverage: costs.length === receipts.length ? 'complete' : 'partial',
    knownUsd: costs.reduce((sum, cost) => sum + cost),
  };
}
