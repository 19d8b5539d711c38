import { isDeepStrictEqual } from 'node:util';
import { onAbort, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { Content, Selection } from '../desktop/selection.js';
import type { XConnection } from '../x/connection.js';
import { REPLACE } from '../x/constants.js';
import { SelectionCopy } from './selection-copy.js';

/** A takeover or a hand-back waits this long for the selections' owners, since the daemon waits for the guest. */
const WAIT_MS_MAX = 3 * SECOND_MS;

/** The person's input waits while the owners answer. No program may hold them up for longer. */
const SAVE_MS_MAX = 20 * SECOND_MS;

/** Ends the wait for a selection's late answers. Only the latest copy of each selection waits, which bounds memory. */
const waits = new WeakMap<Selection, AbortController>();

/**
 * What was copied and selected before a takeover. An owner that loses its selection drops the content, and X cannot give
 * the selection back to it. So a copy that is not whole replaces only an owner that has gone or whose content changed.
 */
export class SavedSelections {
  /** Resolves when the owners have been asked for everything. Until then the person must not be able to act. */
  complete: Promise<unknown> = Promise.resolve();
  readonly startedAt = performance.now();
  #isSaving = true;
  readonly #x: XConnection;
  readonly #copies = new Map<Selection, SelectionCopy>();
  /** What the person has chosen to leave for the Bot. */
  readonly #left = new Map<Selection, Content>();
  /** Whether the owner has been silenced whenever the person could act, and so holds nothing of theirs. */
  readonly #isOutOfReach = new Map<Selection, boolean>();
  /** Terminals keep a second copy of the selection on the root window. */
  #cutBuffer?: Buffer;

  private constructor(x: XConnection) {
    this.#x = x;
  }

  static async save(x: XConnection, selections: Selection[]): Promise<SavedSelections> {
    const saved = new SavedSelections(x);
    saved.#cutBuffer = await x.property(x.root, x.atoms.CUT_BUFFER0);
    for (const selection of selections) saved.#copies.set(selection, await saved.#copy(selection));
    const copies = [...saved.#copies.values()];
    saved.complete = within(SAVE_MS_MAX, Promise.all(copies.map(({ stalled }) => stalled)), () => {}).then(() =>
      saved.#askForRest(),
    );
    await within(WAIT_MS_MAX, saved.complete, () => {});
    return saved;
  }

  /** The windows of the owners that may still be asked for more. */
  get awaitedOwners(): number[] {
    return this.#isSaving ? [...this.#copies.values()].flatMap(({ owner, isWhole }) => (isWhole ? [] : owner)) : [];
  }

  replace(selection: Selection, content: Content): void {
    this.#copies.delete(selection);
    this.#left.set(selection, content);
  }

  /** Serves the selections whose owners can no longer answer. */
  async standInFor(isSilenced: (owner: number) => boolean, { canPersonAct }: { canPersonAct: boolean }): Promise<void> {
    for (const [selection, copy] of this.#copies) {
      const { owner, content } = copy;
      if (canPersonAct)
        this.#isOutOfReach.set(selection, (this.#isOutOfReach.get(selection) ?? true) && isSilenced(owner));
      if (!isSilenced(owner)) continue;
      const current = await selection.owner();
      if (current === 0 || (current === owner && canReplaceOwner(copy))) await selection.offer(content);
    }
  }

  /** A selection that has not changed stays with its owner, which may offer private formats that were not saved. */
  async restore(): Promise<void> {
    const { client, root, atoms } = this.#x;
    if (this.#cutBuffer) client.ChangeProperty(REPLACE, root, atoms.CUT_BUFFER0, atoms.STRING, 8, this.#cutBuffer);
    else client.DeleteProperty(root, atoms.CUT_BUFFER0);
    await Promise.all([
      ...[...this.#left].map(([selection, content]) => selection.offer(content)),
      ...[...this.#copies].map(([selection, copy]) => this.#restore(selection, copy)),
    ]);
  }

  async #copy(selection: Selection): Promise<SelectionCopy> {
    const wait = new AbortController();
    waits.get(selection)?.abort();
    waits.set(selection, wait);
    const stop = onAbort(this.#x.closed, () => wait.abort());
    const options = { hasOwnForms: true, signal: wait.signal };
    const copy = new SelectionCopy(this.#x, selection, await selection.owner(), options);
    void copy.done.then(stop);
    return copy;
  }

  #askForRest(): void {
    this.#isSaving = false;
    for (const copy of this.#copies.values()) copy.askForRest();
  }

  async #restore(selection: Selection, before: SelectionCopy): Promise<void> {
    const isUntaken = (await selection.owner()) === before.owner && selection.takings === before.takings;
    if (isUntaken && !(await this.#mayHaveChanged(selection, before))) return waits.get(selection)?.abort();
    const { content } = before;
    // What a silent owner sends later joins the content that is served. But empty content has no owner to serve it.
    const isServed = content.size > 0;
    await selection.offer(content);
    const { takings } = selection;
    const offerLate = async () => {
      await before.done;
      if (content.size > 0 && selection.takings === takings) await selection.offer(content);
    };
    if (!isServed) offerLate().catch(() => {});
  }

  /** An owner can change the content without taking the selection again. */
  async #mayHaveChanged(selection: Selection, before: SelectionCopy): Promise<boolean> {
    if (!before.gist || this.#isSaving || this.#isOutOfReach.get(selection)) return false;
    const options = { hasOwnForms: false, signal: AbortSignal.timeout(WAIT_MS_MAX) };
    const now = new SelectionCopy(this.#x, selection, before.owner, options);
    await now.done;
    if (now.gist) return !isDeepStrictEqual(now.gist, before.gist);
    return canReplaceOwner(before) || [...now.content].some(([form, data]) => !before.content.get(form)?.equals(data));
  }
}

function canReplaceOwner({ isWhole, content }: SelectionCopy): boolean {
  return isWhole && content.size > 0;
}
