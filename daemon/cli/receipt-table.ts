/** Receipts for people: side by side, a column for each. */
import type { Comparison, Receipt, SuiteCheck } from '../../src/protocol/receipt.js';
import { printable, table } from './output.js';

const NONE = '-';

const short = (hex: string) => hex.slice(0, 12);

function outcomeOf(wanted: SuiteCheck['name']): (receipt: Receipt) => string | undefined {
  return ({ suite }) => {
    const check = suite.checks.find(({ name }) => name === wanted);
    return check?.exitCode ? `${check.status} (${check.exitCode})` : check?.status;
  };
}

function editsOf({
  suite: {
    editedPaths: [first, ...others],
  },
}: Receipt): string {
  if (first === undefined) return 'no';
  return others.length > 0 ? `${first} and ${others.length} more` : first;
}

const ROWS: Record<string, (receipt: Receipt) => string | undefined> = {
  '': ({ result }) => `${result.variant}-a${result.attempt}`,
  Fork: ({ result }) => result.attemptId,
  Result: ({ suite }) => (suite.passed ? 'PASSED' : 'FAILED'),
  'Suite on the base': outcomeOf('base'),
  Suite: outcomeOf('suite'),
  Control: outcomeOf('control'),
  'Edited the judge': editsOf,
  Review: ({ review }) => (review ? `${review.verdict}${review.independent ? '' : ', by an author'}` : NONE),
  'Began at': ({ source }) => short(source.observedSha),
  'Ended at': ({ result }) => short(result.finalSha),
  Diff: ({ result }) => short(result.diffDigest),
  Network: ({ suite }) => suite.runner.network,
  'Agent (declared)': ({ result }) => result.agentId,
  'Model (declared)': ({ result }) => result.model,
  'Cost (declared)': ({ result }) => (result.costUsd === undefined ? 'unknown' : inDollars(result.costUsd)),
};

function inDollars(usd: number): string {
  return usd.toLocaleString('en-US', { style: 'currency', currency: 'USD', maximumFractionDigits: 4 });
}

/** A row that no receipt has a value for is left out. */
export function receiptTable(receipts: Receipt[]): string {
  return table(
    Object.entries(ROWS).flatMap(([name, cellOf]) => {
      const cells = receipts.map(cellOf);
      return cells.some(Boolean) ? [[name, ...cells.map((cell) => cell ?? NONE)]] : [];
    }),
  );
}

export function comparisonText(receipts: Receipt[], { verdict, reasons, cost }: Comparison): string {
  const total = cost.knownUsd === undefined ? '' : `${inDollars(cost.knownUsd)}, `;
  return [
    ...(receipts.length > 0 ? [receiptTable(receipts), ''] : []),
    `Verdict: ${verdict}`,
    ...reasons.map(({ code, detail }) => `  ${code}: ${printable(detail)}`),
    `Cost: ${total}${cost.coverage}`,
  ].join('\n');
}
