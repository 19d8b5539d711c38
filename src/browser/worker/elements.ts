/** Finds the element that an action names. */
import { errors, type Frame, type Locator } from 'playwright-core';
import { delay, within } from '../../base/async.js';
import { ComputerError } from '../../protocol/errors.js';
import type { ElementQuery } from '../../protocol/methods/browser-actions.js';
import { lookUp, mismatch } from '../../snapshots/lookup.js';
import type { SnapshotNode } from '../../snapshots/nodes.js';
import { goneRef, staleRef } from '../../snapshots/refs.js';
import type { Traits } from '../page-commands.js';
import type { Scene } from './connection.js';
import { ask, locatorOf } from './page-script.js';

const POLL_MS = 100;

/** A child frame that is loading or stuck delays a search by at most this long. */
const FRAME_MS_MAX = 500;

export interface Element extends Traits {
  frame: Frame;
  locator: Locator;
}

type Located = Pick<Element, 'frame' | 'locator'>;

export async function findElement(scene: Scene, query: ElementQuery): Promise<Element> {
  try {
    if (query.ref === undefined) return await byWords(scene, query);
    const { frame, id } = await byRef(scene, query.ref);
    return await inspected(scene, { frame, locator: locatorOf(frame, id) });
  } catch (error) {
    throw error instanceof errors.TimeoutError ? pageBusy() : error;
  }
}

/** As `findElement`, for an element that is to get input. */
export async function findTarget(scene: Scene, query: ElementQuery): Promise<Element> {
  const element = await findElement(scene, query);
  if (!element.isBehind) return element;
  throw new ComputerError('conflict', 'A modal dialog of the page is in front of this element.', {
    reason: 'element_covered',
    hint: 'Take a snapshot, and close the dialog first.',
  });
}

export async function byRef({ tab, connection, limits }: Scene, ref: string): Promise<{ frame: Frame; id: string }> {
  const id = connection.refs.idOf(ref);
  const frame = tab.frameOf(id);
  const status = frame && (await ask(frame, 'status', { id }, limits));
  if (frame && status === 'present') return { frame, id };
  throw status === 'gone' ? goneRef() : staleRef();
}

function pageBusy(): ComputerError {
  return new ComputerError('timeout', 'The page is busy.', {
    reason: 'page_busy',
    hint: 'Wait and try again, or close it with `closeTab`.',
  });
}

async function inspected({ limits }: Scene, { frame, locator }: Located, timeout = limits.timeout): Promise<Element> {
  const traits = await ask(locator, 'traits', {}, { ...limits, timeout });
  return { ...traits, frame, locator: locatorOf(frame, traits.id) };
}

async function byWords(scene: Scene, query: ElementQuery): Promise<Element> {
  const { tab, limits, connection } = scene;
  for (const deadline = performance.now() + limits.timeout; ; await delay(POLL_MS, limits.signal)) {
    const { nodes, isLoading } = await tab.read(limits);
    const matches = lookUp(nodes, query);
    const [first] = matches;
    const only = matches.length === 1 && first && located(scene, first, query);
    const found = only || (matches.length === 0 && (await byAria(scene, query)));
    // The page may have replaced the element since it was read.
    const element = found && (await inspected(scene, found, FRAME_MS_MAX).catch(() => undefined));
    if (element) return element;
    if (matches.length < 2 && performance.now() < deadline) continue;
    if (found || (matches.length === 0 && isLoading)) throw pageBusy();
    throw mismatch(nodes, query, matches, connection.refs.refOf);
  }
}

function located({ tab }: Scene, { id, role, name, isTarget }: SnapshotNode, query: ElementQuery): Located | undefined {
  const frame = tab.frameOf(id);
  // One line may hold the words of several elements, of which a person would click the one that was named.
  const isAmongWords = role === 'text' || (!query.role && !name && !isTarget);
  return frame && { frame, locator: locatorOf(frame, id, isAmongWords ? query.name : undefined) };
}

/** A snapshot leaves out some elements, such as plain cells and hidden inputs, which ARIA's rules still name. */
async function byAria({ tab }: Scene, { role, name, label, exact }: ElementQuery): Promise<Located | undefined> {
  if (role === undefined && label === undefined) return undefined;
  const locate = (frame: Frame, exact: boolean) =>
    label === undefined
      ? frame.getByRole(role as Parameters<Frame['getByRole']>[0], { name, exact })
      : frame.getByLabel(label, { exact }).or(frame.getByPlaceholder(label, { exact }));
  for (const isExact of new Set([true, exact])) {
    const found = tab.page.frames().map(async (frame) => {
      const locator = locate(frame, isExact);
      const count = await within(
        FRAME_MS_MAX,
        locator.count().catch(() => 0),
        () => 0,
      );
      return Array<Located>(Math.min(count, 2)).fill({ frame, locator });
    });
    const all = (await Promise.all(found)).flat();
    if (all.length === 1) return all[0];
  }
}
