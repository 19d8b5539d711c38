import { isDeepStrictEqual } from 'node:util';
import { abortable, within } from '../../base/async.js';
import { MiB, SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Content, Selection } from '../desktop/selection.js';
import type { XConnection } from '../x/connection.js';

/** A takeover or a hand-back waits this long for the selections' owners, since the daemon waits for the guest. */
const WAIT_MS_MAX = 3 * SECOND_MS;

/** Saving goes on while the owners answer, and the person's input waits for it. No program may hold them up for longer. */
const SAVE_MS_MAX = 20 * SECOND_MS;

/** The limit for all formats of one selection together. Formats that do not fit are not restored. */
const SAVED_BYTES_MAX = 128 * MiB;

const COMMON_FORMS = ['text/html', 'text/uri-list', 'image/png'];

const REPLACE = 0;

interface Saved {
  owner: number;
  takings: number;
  content: Content;
  /** The text and the common formats, used to detect a change. Absent if the owner was too slow, or holds too much. */
  gist?: Buffer[];
  /** No format was left out for lack of time or room. */
  isWhole: boolean;
  /** The owner has been silenced whenever the person could act, so it holds nothing of theirs. */
  isOutOfReach?: boolean;
}

/**
 * What was copied and selected before a takeover. An owner that loses its selection drops the content, and X cannot give
 * the selection back to it. So a copy that is not whole replaces only an owner that has gone or whose content changed.
 */
export class SavedSelections {
  /** Resolves when nothing more will be saved. Until then the person must not be able to change a selection. */
  complete: Promise<unknown> = Promise.resolve();
  readonly startedAt = performance.now();
  #isSaving = true;
  readonly #stop = new AbortController();
  readonly #x: XConnection;
  readonly #saved = new Map<Selection, Saved>();
  /** Terminals keep a second copy of the selection on the root window. */
  #cutBuffer?: Buffer;

  private constructor(x: XConnection) {
    this.#x = x;
  }

  static async save(x: XConnection, selections: Selection[]): Promise<SavedSelections> {
    const saved = new SavedSelections(x);
    saved.#cutBuffer = await x.property(x.root, x.atoms.CUT_BUFFER0);
    const saveOne = async (selection: Selection) => {
      const reading = await read(selection, { hasOwnForms: true, stop: saved.#stop.signal });
      saved.#saved.set(selection, reading.saved);
      await reading.done;
    };
    const all = Promise.allSettled(selections.map(saveOne));
    saved.complete = within(SAVE_MS_MAX, all, () => saved.#stop.abort()).then(() => {
      saved.#isSaving = false;
    });
    await within(WAIT_MS_MAX, saved.complete, () => {});
    return saved;
  }

  /** The windows of the owners that may still be asked for more. */
  get awaitedOwners(): number[] {
    return this.#isSaving ? [...this.#saved.values()].flatMap(({ owner, isWhole }) => (isWhole ? [] : owner)) : [];
  }

  replace(selection: Selection, content: Content): void {
    this.#saved.set(selection, { owner: 0, takings: -1, content, isWhole: true });
  }

  /** Serves the selections whose owners can no longer answer. */
  async standInFor(isSilenced: (owner: number) => boolean, { canPersonAct }: { canPersonAct: boolean }): Promise<void> {
    for (const [selection, saved] of this.#saved) {
      const { owner, content } = saved;
      if (canPersonAct) saved.isOutOfReach = (saved.isOutOfReach ?? true) && isSilenced(owner);
      if (!isSilenced(owner)) continue;
      const current = await selection.owner();
      if (current === 0 || (current === owner && canReplaceOwner(saved))) await selection.offer(content);
    }
  }

  /** A selection that has not changed stays with its owner, which may offer private formats that were not saved. */
  async restore(): Promise<void> {
    const { client, root, atoms } = this.#x;
    this.#stop.abort();
    if (this.#cutBuffer) client.ChangeProperty(REPLACE, root, atoms.CUT_BUFFER0, atoms.STRING, 8, this.#cutBuffer);
    else client.DeleteProperty(root, atoms.CUT_BUFFER0);
    await Promise.all(
      [...this.#saved].map(async ([selection, before]) => {
        const isUntaken = (await selection.owner()) === before.owner && selection.takings === before.takings;
        if (!isUntaken || (await mayHaveChanged(selection, before))) await selection.offer(before.content);
      }),
    );
  }
}

/**
 * Reads the text first, then the formats that most programs accept, and then the owner's other formats. `saved` fills
 * until `done`, which comes early if the owner stops answering, another takes its place, or `stop` aborts.
 */
async function read(
  selection: Selection,
  { hasOwnForms, stop }: { hasOwnForms: boolean; stop: AbortSignal },
): Promise<{ saved: Saved; done: Promise<void> }> {
  const owner = await selection.owner();
  const saved: Saved = { owner, takings: selection.takings, content: new Map(), isWhole: owner === 0 };
  const { content } = saved;
  let room = SAVED_BYTES_MAX;
  // Data that arrives too late may already be the person's.
  const inTime = async <T>(answer: Promise<T>) => {
    const data = await answer;
    if (stop.aborted || selection.takings !== saved.takings) throw new Error('The selection may have changed.');
    return data;
  };
  let hasAllFitted = true;
  const ifItFits = <T>(answer: Promise<T>) =>
    answer.catch((error) => {
      if (!(error instanceof ComputerError && error.code === 'limit-exceeded')) throw error;
      hasAllFitted = false;
      return undefined;
    });
  const keep = async (forms: number[]) => {
    for (const form of forms) {
      const data = content.has(form) ? undefined : await inTime(ifItFits(selection.read(form, room)));
      if (data) content.set(form, data);
      room -= data?.length ?? 0;
    }
  };
  const gather = async () => {
    const text = await inTime(ifItFits(selection.text(room)));
    for (const [form, data] of text === undefined ? [] : selection.formsOf(text)) content.set(form, data);
    room -= text?.length ?? 0;
    const types = await inTime(selection.mediaTypes());
    await keep(COMMON_FORMS.flatMap((name) => types.get(name) ?? []));
    if (hasAllFitted) saved.gist = [...content.values()];
    // If there is a PNG, other image formats are skipped, since the owner would convert the image for each.
    const own = [...types].filter(([name]) => !(name.startsWith('image/') && types.has('image/png')));
    if (hasOwnForms) await keep(own.map(([, form]) => form));
    saved.isWhole = hasAllFitted;
  };
  if (owner === 0) saved.gist = [];
  return { saved, done: owner === 0 ? Promise.resolve() : abortable(gather(), stop).catch(() => {}) };
}

function canReplaceOwner({ isWhole, content }: Saved): boolean {
  return isWhole && content.size > 0;
}

/** An owner can change the content without taking the selection again. */
async function mayHaveChanged(selection: Selection, before: Saved): Promise<boolean> {
  if (!before.gist || before.isOutOfReach) return false;
  const { saved, done } = await read(selection, { hasOwnForms: false, stop: AbortSignal.timeout(WAIT_MS_MAX) });
  await done;
  if (saved.gist) return !isDeepStrictEqual(saved.gist, before.gist);
  return canReplaceOwner(before) || [...saved.content].some(([form, data]) => !before.content.get(form)?.equals(data));
}
