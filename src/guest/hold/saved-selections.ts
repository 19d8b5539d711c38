import { isDeepStrictEqual } from 'node:util';
import { within } from '../../base/async.js';
import { MiB, SECOND_MS } from '../../base/units.js';
import type { Content, Selection } from '../desktop/selection.js';
import type { XConnection } from '../x/connection.js';

/** A takeover waits this long for the selections' owners. Data that has not arrived by then is not restored. */
const SAVE_MS_MAX = 3 * SECOND_MS;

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
    await Promise.all(
      selections.map(async (selection) => saved.#saved.set(selection, await read(selection, { hasOwnForms: true }))),
    );
    return saved;
  }

  replace(selection: Selection, content: Content): void {
    this.#saved.set(selection, { owner: 0, takings: -1, content });
  }

  /** Serves the selections whose owners can no longer answer. */
  async standInFor(isSilenced: (owner: number) => boolean): Promise<void> {
    for (const [selection, { owner, content }] of this.#saved)
      if (isSilenced(owner) && [0, owner].includes(await selection.owner())) await selection.offer(content);
  }

  /** A selection that has not changed stays with its owner, which may offer private formats that were not saved. */
  async restore(): Promise<void> {
    const { client, root, atoms } = this.#x;
    if (this.#cutBuffer) client.ChangeProperty(REPLACE, root, atoms.CUT_BUFFER0, atoms.STRING, 8, this.#cutBuffer);
    else client.DeleteProperty(root, atoms.CUT_BUFFER0);
    await Promise.all(
      [...this.#saved].map(async ([selection, before]) => {
        const isUntaken = (await selection.owner()) === before.owner && selection.takings === before.takings;
        // An owner can change the content without taking the selection again, so the content is compared too.
        const gistNow = async () => (await read(selection, { hasOwnForms: false })).gist;
        const isUnchanged = isUntaken && (!before.gist || isDeepStrictEqual(await gistNow(), before.gist));
        if (!isUnchanged) await selection.offer(before.content);
      }),
    );
  }
}

/** Reads the text first, then the formats that most programs accept, and then the owner's other formats. */
async function read(selection: Selection, { hasOwnForms }: { hasOwnForms: boolean }): Promise<Saved> {
  const owner = await selection.owner();
  const { takings } = selection;
  const content: Content = new Map();
  let gist: Buffer[] | undefined;
  let room = SAVED_BYTES_MAX;
  const late = new AbortController();
  const keep = async (forms: number[]) => {
    for (const form of forms) {
      late.signal.throwIfAborted();
      const data = content.has(form) ? undefined : await selection.read(form, room);
      if (data) content.set(form, data);
      room -= data?.length ?? 0;
    }
  };
  const gather = async () => {
    const text = await selection.text(room);
    for (const [form, data] of text === undefined ? [] : selection.formsOf(text)) content.set(form, data);
    room -= text?.length ?? 0;
    const types = await selection.mediaTypes();
    await keep(COMMON_FORMS.flatMap((name) => types.get(name) ?? []));
    gist = [...content.values()];
    // If there is a PNG, other image formats are skipped, since the owner would convert the image for each.
    const own = [...types].filter(([name]) => !(name.startsWith('image/') && types.has('image/png')));
    if (hasOwnForms) await keep(own.map(([, form]) => form));
  };
  if (owner === 0) gist = [];
  else await within(SAVE_MS_MAX, gather(), () => late.abort()).catch(() => {});
  // The map is copied, since data that arrives after the deadline may already be the person's.
  return { owner, takings, content: new Map(content), gist };
}
