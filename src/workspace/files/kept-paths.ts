/** Finds the paths that have a history, deleted ones too, without visiting the rest of the root. */
import type { Catalogue } from '../stored/catalogue.js';

/** The paths that begin with `prefix` and sort after `after`, in order. */
export function* keptPaths({ sortedKeptPaths: paths }: Catalogue, prefix: string, after = ''): Generator<string> {
  let [low, high] = [0, paths.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    const path = paths[middle] ?? '';
    if (path < prefix || path <= after) low = middle + 1;
    else high = middle;
  }
  for (let path = paths[low]; path?.startsWith(prefix); path = paths[++low]) yield path;
}

/** `top` and the paths below it, or without `top` those of the whole root. Parents come before their children. */
export function keptWithin(catalogue: Catalogue, top?: string): string[] {
  return top === undefined ? [...keptPaths(catalogue, '')] : [top, ...keptPaths(catalogue, `${top}/`)];
}
