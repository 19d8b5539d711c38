import { errors, type Frame, type Locator, type Page } from 'playwright-core';
import { delay, within } from '../../base/async.js';
import { ComputerError, messageOf } from '../../protocol/errors.js';
import type { ElementQuery } from '../../protocol/methods/browser.js';
import { type AriaNode, describeNode, type Limits, nodesOf, readPage } from './snapshot.js';

const POLL_MS = 100;
const LISTING_MS_MAX = 3000;
const NEAR_MATCHES_MAX = 8;
const MATCH_CHARACTERS_MAX = 300;

/** A child frame that is loading or stuck delays a search by at most this long. */
const FRAME_MS_MAX = 500;

const FIELD_ROLES = [
  'textbox',
  'searchbox',
  'combobox',
  'listbox',
  'checkbox',
  'radio',
  'spinbutton',
  'slider',
  'switch',
];

type Way = (frame: Frame) => Locator;

export function namesElement({ ref, role, label }: ElementQuery): boolean {
  return (ref ?? role ?? label) !== undefined;
}

/** The ways to locate the element. Each is tried only if the previous way found nothing. */
function waysOf({ role, name, label = '' }: ElementQuery, exact: boolean): Way[] {
  if (role) return [(frame) => frame.getByRole(role as Parameters<Frame['getByRole']>[0], { name, exact })];
  return [(frame) => frame.getByLabel(label, { exact }), (frame) => frame.getByPlaceholder(label, { exact })];
}

async function search(page: Page, ways: Way[], timeout: number): Promise<Locator[]> {
  for (const way of ways) {
    const found = await Promise.all(
      page.frames().map(async (frame) => {
        const locator = way(frame);
        const count = await within(
          frame === page.mainFrame() ? timeout : FRAME_MS_MAX,
          locator.count().catch(() => 0),
          () => 0,
        );
        return count === 1
          ? [locator]
          : Array.from({ length: Math.min(count, 1000) }, (_, index) => locator.nth(index));
      }),
    );
    if (found.flat().length > 0) return found.flat();
  }
  return [];
}

/**
 * Runs `work` on the element. On a page with one frame, `work` is first tried without a search. That is safe because
 * Playwright does nothing unless exactly one element matches.
 */
export async function withElement<T>(
  { page, tag, limits }: { page: Page; tag: string; limits: Limits },
  query: ElementQuery,
  work: (element: Locator) => Promise<T>,
): Promise<T> {
  let patience = limits.timeout;
  if (query.ref === undefined && page.frames().length === 1) {
    const locators = waysOf(query, query.exact).map((way) => way(page.mainFrame()));
    try {
      return await work(locators.reduce((some, other) => some.or(other)));
    } catch (error) {
      const neverFound = error instanceof errors.TimeoutError && !error.message.includes('locator resolved to');
      if (neverFound) patience = 0;
      else if (!messageOf(error).includes('strict mode violation')) throw error;
    }
  }
  return work(await findElement(page, query, tag, limits, patience));
}

/** Finds one element, in any frame. Among several matches, an exact name is preferred, and then a visible element. */
export async function findElement(
  page: Page,
  query: ElementQuery,
  tag: string,
  limits: Limits,
  patience = limits.timeout,
): Promise<Locator> {
  if (query.ref !== undefined) {
    const locator = page.locator(`aria-ref=${query.ref}`);
    if (await locator.count().catch(() => 0)) return locator;
    throw new ComputerError('not-found', 'The element with this ref is no longer on the page.', {
      hint: 'Take a new snapshot.',
    });
  }
  const deadline = performance.now() + patience;
  let found = await search(page, waysOf(query, query.exact), limits.timeout);
  while (found.length === 0 && performance.now() < deadline) {
    await delay(POLL_MS, limits.signal);
    found = await search(page, waysOf(query, query.exact), limits.timeout);
  }
  const onlyVisible = (way: Way) => (frame: Frame) => way(frame).filter({ visible: true });
  const { length } = found;
  for (const ways of [
    waysOf(query, true),
    waysOf(query, true).map(onlyVisible),
    waysOf(query, query.exact).map(onlyVisible),
  ]) {
    if (length > 1 && found.length !== 1) found = await search(page, ways, limits.timeout);
  }
  if (found.length === 1 && found[0]) return found[0];

  const { tree } = await readPage(page, { ...limits, timeout: LISTING_MS_MAX }).catch(() => ({ tree: [] }));
  const lines = nearMatches([...nodesOf(tree)], query).map(
    (node) => `\n- ${describeNode(node, tag).slice(0, MATCH_CHARACTERS_MAX)}`,
  );
  const wanted = query.role
    ? [query.role, query.name && JSON.stringify(query.name)].filter(Boolean).join(' ')
    : `the label ${JSON.stringify(query.label)}`;
  const near = lines.length > 0 ? ` The nearest are:${lines.join('')}` : '';
  if (length === 0)
    throw new ComputerError('not-found', `No element matches ${wanted}.${near}`, { reason: 'element_missing' });
  throw new ComputerError('conflict', `${length} elements match ${wanted}.${near}`, {
    reason: 'element_ambiguous',
    hint: 'Give more of the name, or a `ref` from a snapshot.',
  });
}

/** The nodes most like the query, ranked by the letter pairs that their names share with it, and by role. */
function nearMatches(nodes: AriaNode[], { role, name, label }: ElementQuery): AriaNode[] {
  const pairsOf = (text = '') =>
    new Set([...` ${text.toLowerCase()}`].map((letter, index, all) => letter + (all[index + 1] ?? ' ')));
  const wanted = pairsOf(name ?? label);
  const scoreOf = (node: AriaNode) => {
    const own = pairsOf((node.name ?? node.text ?? '').slice(0, MATCH_CHARACTERS_MAX));
    const likeness = (2 * [...own].filter((pair) => wanted.has(pair)).length) / (own.size + wanted.size);
    return likeness + ((role ? node.role === role : FIELD_ROLES.includes(node.role)) ? 0.4 : 0);
  };
  return nodes
    .map((node) => ({ node, score: scoreOf(node) }))
    .filter(({ score }) => score >= 0.4)
    .sort((a, b) => b.score - a.score)
    .slice(0, NEAR_MATCHES_MAX)
    .map(({ node }) => node);
}
