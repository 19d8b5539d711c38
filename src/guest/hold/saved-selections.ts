import { isDeepStrictEqual } from 'node:util';
import { within } from '../../protocol/async.js';
import { SECOND_MS } from '../../protocol/limits.js';
import type { Content, Selection } from '../desktop/selection.js';
import type { XConnection } from '../x/connection.js';

/** A takeover waits this long for the owners. What they have not handed over by then is not put back. */
const SAVE_MS_MAX = SECOND_MS;

const REPLACE = 0;

interface Saved {
  owner: number;
  takings: number;
  content: Content;
  /** False if the owner was too slow, or holds too much. */
  isWhole: boolean;
}

/** What was copied and selected before a takeover. */
export class SavedSelections {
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
    await Promise.all(selections.map(async (selection) => saved.#saved.set(selection, await read(selection))));
    return saved;
  }

  replace(selection: Selection, content: Content): void {
    this.#saved.set(selection, { owner: 0, takings: -1, content, isWhole: false });
  }

  /** Serves the selections whose owners can no longer answer. */
  async standInFor(isSilenced: (owner: number) => boolean): Promise<void> {
    for (const [selection, { owner, content }] of this.#saved)
      if (isSilenced(owner) && [0, owner].includes(await selection.owner())) await selection.offer(content);
  }

  /** A selection that has not changed stays with its owner, who may offer it in forms of its own. */
  async restore(): Promise<void> {
    const { client, root, atoms } = this.#x;
    if (this.#cutBuffer) client.ChangeProperty(REPLACE, root, atoms.CUT_BUFFER0, atoms.STRING, 8, this.#cutBuffer);
    else client.DeleteProperty(root, atoms.CUT_BUFFER0);
    await Promise.all(
      [...this.#saved].map(async ([selection, before]) => {
        const isUntaken = (await selection.owner()) === before.owner && selection.takings === before.takings;
        // An owner need not take it again when something else is selected.
        const isUnchanged = isUntaken && (!before.isWhole || isDeepStrictEqual(await read(selection), before));
        if (!isUnchanged) await selection.offer(before.content);
      }),
    );
  }
}

async function read(selection: Selection): Promise<Saved> {
  const owner = await selection.owner();
  const { takings } = selection;
  const content: Content = new Map();
  const gather = async () => {
    if (owner !== 0) for await (const [form, data] of selection.forms()) content.set(form, data);
    return true;
  };
  const isWhole = await within(SAVE_MS_MAX, gather(), () => false).catch(() => false);
  // A copy, since what comes late may be the person's.
  return { owner, takings, content: new Map(content), isWhole };
}
