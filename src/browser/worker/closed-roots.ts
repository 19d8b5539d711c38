/**
 * Opens closed shadow roots to the scripts in Playwright's isolated world, by giving each host a `shadowRoot` there. The
 * page's own world sees no change.
 */

export type Command = <Result>(sessionId: string, method: string, params?: object) => Promise<Result>;

export interface WorldEvent {
  sessionId?: string;
  targetInfo?: { targetId: string };
  context?: { id: number; name: string };
  executionContextId?: number;
}

interface DomNode {
  backendNodeId: number;
  childNodeCount?: number;
  children?: DomNode[];
  shadowRoots?: DomNode[];
  shadowRootType?: string;
}

/** A tab, or those of its frames that share another process. */
interface Target {
  tabId: string;
  worlds: Set<number>;
  /** How many nodes no script could reach after the last search, such as those of a frame without a world. */
  unreachable: number;
  isBusy: boolean;
}

/** Chromium cannot send an answer that is nested much deeper. */
const LEVELS_PER_ANSWER = 50;

const objectGroup = 'closed-roots';

/** Counts what an empty `DOM.performSearch` finds, as far as a script can reach it. */
const COUNT_NODES = `(function count(root) {
  const { SHOW_ELEMENT, SHOW_TEXT, SHOW_CDATA_SECTION, SHOW_COMMENT } = NodeFilter;
  const walker = document.createTreeWalker(root, SHOW_ELEMENT | SHOW_TEXT | SHOW_CDATA_SECTION | SHOW_COMMENT);
  let nodes = 0;
  for (let node; (node = walker.nextNode()); ) nodes += 1 + (node.shadowRoot ? count(node.shadowRoot) : 0);
  return nodes;
})(document.documentElement) + 1`;

const OPEN_ROOT = `function () {
  return !this.host.shadowRoot && Reflect.defineProperty(this.host, 'shadowRoot', { value: this });
}`;

export class ClosedRoots {
  /** How many have been opened so far. */
  opened = 0;
  readonly #command: Command;
  /** By the id of Playwright's session. */
  readonly #targets = new Map<string, Target>();

  constructor(command: Command) {
    this.#command = command;
  }

  follow(sessionId = '', method = '', event: WorldEvent = {}): void {
    const target = this.#targets.get(sessionId);
    if (method === 'Target.attachedToTarget' && event.sessionId && event.targetInfo) {
      const tabId = target?.tabId ?? event.targetInfo.targetId;
      this.#targets.set(event.sessionId, { tabId, worlds: new Set(), unreachable: 0, isBusy: false });
    }
    if (method === 'Target.detachedFromTarget') this.#targets.delete(event.sessionId ?? '');
    if (method === 'Runtime.executionContextCreated' && event.context?.name.startsWith('__playwright_utility'))
      target?.worlds.add(event.context.id);
    if (method === 'Runtime.executionContextDestroyed') target?.worlds.delete(event.executionContextId ?? 0);
    if (method === 'Runtime.executionContextsCleared') target?.worlds.clear();
  }

  async openIn(tabId: string): Promise<void> {
    const searches = [...this.#targets].map(async ([sessionId, target]) => {
      if (target.tabId !== tabId || target.worlds.size === 0 || target.isBusy) return;
      target.isBusy = true;
      // A search fails if its document goes away, and the next one finds the new document.
      await this.#search(sessionId, target).catch(() => {});
      target.isBusy = false;
    });
    await Promise.all(searches);
  }

  /** Listing a document is slow, so it is done only if DevTools counts more nodes than a script does. */
  async #search(sessionId: string, target: Target): Promise<void> {
    if ([0, target.unreachable].includes(await this.#unreachable(sessionId, target))) return;
    for (const contextId of target.worlds) {
      const { result } = await this.#command<{ result: { objectId: string } }>(sessionId, 'Runtime.evaluate', {
        expression: 'document',
        contextId,
        objectGroup,
      });
      const roots = await this.#rootsIn(sessionId, { objectId: result.objectId });
      await Promise.all(roots.map((root) => this.#open(sessionId, contextId, root)));
    }
    await this.#command(sessionId, 'Runtime.releaseObjectGroup', { objectGroup });
    target.unreachable = await this.#unreachable(sessionId, target);
  }

  async #unreachable(sessionId: string, { worlds }: Target): Promise<number> {
    const count = (contextId: number) =>
      this.#command<{ result: { value?: number } }>(sessionId, 'Runtime.evaluate', {
        expression: COUNT_NODES,
        contextId,
      });
    const [, { searchId, resultCount }, ...counts] = await Promise.all([
      this.#command(sessionId, 'DOM.enable'),
      this.#command<{ searchId: string; resultCount: number }>(sessionId, 'DOM.performSearch', { query: '' }),
      ...[...worlds].map(count),
    ]);
    this.#command(sessionId, 'DOM.discardSearchResults', { searchId }).catch(() => {});
    return counts.reduce((left, { result }) => left - (result.value ?? 0), resultCount);
  }

  async #rootsIn(sessionId: string, top: { objectId: string } | { backendNodeId: number }): Promise<number[]> {
    const params = { ...top, depth: LEVELS_PER_ANSWER, pierce: true };
    const pending = [(await this.#command<{ node: DomNode }>(sessionId, 'DOM.describeNode', params)).node];
    const roots: number[] = [];
    for (const { backendNodeId, shadowRootType, childNodeCount, children, shadowRoots = [] } of pending) {
      if (shadowRootType === 'closed') roots.push(backendNodeId);
      if (childNodeCount && !children) roots.push(...(await this.#rootsIn(sessionId, { backendNodeId })));
      for (const node of [...shadowRoots, ...(children ?? [])])
        if (node.shadowRootType !== 'user-agent') pending.push(node);
    }
    return roots;
  }

  async #open(sessionId: string, executionContextId: number, backendNodeId: number): Promise<void> {
    const { object } = await this.#command<{ object: { objectId: string } }>(sessionId, 'DOM.resolveNode', {
      backendNodeId,
      executionContextId,
      objectGroup,
    });
    const { result } = await this.#command<{ result: { value?: boolean } }>(sessionId, 'Runtime.callFunctionOn', {
      objectId: object.objectId,
      functionDeclaration: OPEN_ROOT,
    });
    if (result.value) this.opened++;
  }
}
