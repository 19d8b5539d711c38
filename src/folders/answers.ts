/** The `workspace` methods answer with a status, and in pages. */
import { ComputerError } from '../protocol/errors.js';
import type { Declined, Expired } from '../protocol/methods/workspace.js';
import type { Generation } from '../protocol/roots.js';

const CODES = {
  'not-found': 'not-found',
  refused: 'forbidden',
  expired: 'not-found',
  conflict: 'conflict',
  unavailable: 'provider-unavailable',
} as const;

/** Turns any answer but `ok` into an error. */
export async function ok<Ok extends { status: 'ok' }>(call: Promise<Ok | Declined>): Promise<Ok> {
  const result = await call;
  if (result.status === 'ok') return result;
  throw new ComputerError(CODES[result.status], result.detail.replace(/Use `(partial|force)`/, 'Use --$1'));
}

export interface Listing {
  entries: Generation[];
  expired?: Expired;
}

export async function allPages(
  page: (cursor?: string) => Promise<({ status: 'ok'; cursor?: string } & Listing) | Declined>,
): Promise<Listing> {
  const pages = [await ok(page())];
  for (let cursor = pages[0]?.cursor; cursor !== undefined; cursor = pages.at(-1)?.cursor)
    pages.push(await ok(page(cursor)));
  const paths = pages.flatMap(({ expired }) => expired?.paths ?? []);
  const unnamed = pages.some(({ expired }) => expired?.unnamed);
  return {
    entries: pages.flatMap(({ entries }) => entries),
    expired: unnamed || paths.length > 0 ? { count: paths.length, paths, unnamed } : undefined,
  };
}
