/** The snapshot that ends each answer. */
import { errors } from 'playwright-core';
import { SECOND_MS } from '../../base/units.js';
import { namesElement } from '../../protocol/elements.js';
import { ComputerError } from '../../protocol/errors.js';
import { URL_CHARACTERS_MAX } from '../../protocol/limits.js';
import type { ElementQuery } from '../../protocol/methods/browser-actions.js';
import { lookUp, mismatch } from '../../snapshots/lookup.js';
import { partOf, type SnapshotNode } from '../../snapshots/nodes.js';
import { goneRef } from '../../snapshots/refs.js';
import { present } from '../../snapshots/views.js';
import type { LookRequest, Outcome } from '../messages.js';
import type { About } from '../page-commands.js';
import { type Connection, type Scene, unlessInterrupted } from './connection.js';
import { byRef } from './elements.js';
import { explain } from './explain.js';
import { settling } from './settle.js';

const LOOK_MS_MAX = 8 * SECOND_MS;

export async function look(connection: Connection, request: LookRequest, cancelled: AbortSignal): Promise<Outcome> {
  try {
    const tab = await connection.tabOf(request.tabId, LOOK_MS_MAX);
    const work = (signal: AbortSignal) =>
      lookAt(
        { connection, tab, maxCharacters: request.maxCharacters, limits: { timeout: LOOK_MS_MAX, signal } },
        request,
      );
    return (await unlessInterrupted(tab, cancelled, work)) ?? {};
  } catch (error) {
    const isLate = error instanceof errors.TimeoutError || (error instanceof ComputerError && error.code === 'timeout');
    return isLate ? { busy: true } : explain(error);
  }
}

async function lookAt(scene: Scene, { view, readerId, action, settles }: LookRequest): Promise<Outcome> {
  const { tab, limits, connection, maxCharacters } = scene;
  const settle = () => settling(scene, { isLeaving: true }, async () => {});
  const heading = ({ title, isPdf }: About) => ({
    title: title.slice(0, URL_CHARACTERS_MAX),
    url: tab.page.url().slice(0, URL_CHARACTERS_MAX),
    isPdf,
  });
  if (settles) await settle();
  if (view === 'none') return { ...heading(await tab.about(limits)), snapshot: '' };
  let read = await tab.read(limits);
  if (read.isLoading && !settles) read = await settle().then(() => tab.read(limits));
  const { find, offset, depth, interactive } = action ?? {};
  const root = action && namesElement(action) ? action : undefined;
  const isWhole = !root && find === undefined && !interactive && depth === undefined;
  const notes = [
    ...(read.isLoading ? ['The page is still loading.'] : []),
    ...(read.isCut ? ['The page is too large, and its end is left out.'] : []),
  ];
  const presented = present(
    root ? await subtree(scene, read.nodes, root) : read.nodes,
    { view: root ? 'page' : view, maxCharacters, find, offset, depth, interactive },
    { refOf: connection.refs.refOf, notes, before: isWhole ? tab.swapSeen(readerId, read) : undefined },
  );
  return { ...heading(read), ...presented, truncated: presented.truncated || read.isCut };
}

async function subtree(scene: Scene, nodes: SnapshotNode[], query: ElementQuery): Promise<SnapshotNode[]> {
  const id = query.ref === undefined ? undefined : (await byRef(scene, query.ref)).id;
  const matches = id ? nodes.filter((node) => node.id === id) : lookUp(nodes, query);
  if (matches.length === 1 && matches[0]) return partOf(nodes, nodes.indexOf(matches[0]));
  throw id ? goneRef() : mismatch(nodes, query, matches, scene.connection.refs.refOf);
}
