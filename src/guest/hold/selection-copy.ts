import { KiB, MiB } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Content, Selection } from '../desktop/selection.js';
import { wordsOf, type XConnection } from '../x/connection.js';

/** The limit for all formats of one selection together. Formats that do not fit are not restored. */
const SAVED_BYTES_MAX = 128 * MiB;

const TARGETS_BYTES_MAX = 4 * KiB;

const COMMON_FORMS = ['text/html', 'text/uri-list', 'image/png'] as const;

interface Options {
  /** Whether to copy more than the text and the common formats. */
  hasOwnForms: boolean;
  /** Ends the copying. */
  signal: AbortSignal;
}

/** Copies one selection from its owner: the text first, then the formats that most programs accept, then the others. */
export class SelectionCopy {
  /** Fills until `done`. */
  readonly content: Content = new Map();
  /** The text and the common formats, used to detect a change. Absent if they have not all come, or are too large. */
  gist?: Buffer[];
  /** No format is missing. */
  isWhole = false;
  readonly takings: number;
  /** Resolves when nothing more will come. */
  readonly done: Promise<void>;
  /** Resolves at `done`, or earlier if the owner falls silent. */
  readonly stalled: Promise<void>;
  readonly #x: XConnection;
  readonly #selection: Selection;
  readonly #options: Options;
  readonly #asked = new Map<number, Promise<Buffer | undefined>>();
  #wanted: number[];
  #room = SAVED_BYTES_MAX;
  #isLacking = false;
  #isClosed = false;
  #isSpoilt = false;
  #onSilence = () => {};

  constructor(
    x: XConnection,
    selection: Selection,
    readonly owner: number,
    options: Options,
  ) {
    [this.#x, this.#selection, this.#options, this.takings] = [x, selection, options, selection.takings];
    const { atoms } = x;
    this.#wanted = [atoms.UTF8_STRING, atoms.STRING, atoms.TARGETS, ...COMMON_FORMS.map((name) => atoms[name])];
    // An owner that has taken the selection anew may be sending what the person has copied.
    const stop = selection.onTaken((next) => {
      this.#isSpoilt ||= !this.#isClosed || x.ownerOf(next) === x.ownerOf(owner);
    });
    this.done = this.#gather()
      .catch(() => {})
      .finally(stop);
    this.stalled = new Promise((resolve) => {
      this.#onSilence = resolve;
      void this.done.then(resolve);
    });
  }

  /**
   * Asks for all that is still missing at once, and for nothing afterwards. An owner reads its events in order. So however
   * late it is, it answers these requests before it sees the person's input, or learns that it has lost the selection.
   */
  askForRest(): void {
    const missing = this.isWhole || this.#isSpoilt ? [] : this.#wanted.filter((form) => !this.#asked.has(form));
    for (const form of missing) this.#ask(form, Math.floor(this.#room / missing.length)).catch(() => {});
    this.#isClosed = true;
  }

  async #gather(): Promise<void> {
    const { content } = this;
    if (this.owner === 0) {
      [this.gist, this.isWhole] = [[], true];
      return;
    }
    await this.#selection.untilUnread();
    const text = await this.#selection.text(async (form) => (this.#isLacking ? undefined : this.#ask(form)));
    for (const [form, data] of text === undefined ? [] : this.#selection.formsOf(text)) content.set(form, data);
    const types = await this.#mediaTypes();
    const common = COMMON_FORMS.flatMap((name) => types.get(name) ?? []);
    // If there is a PNG, other image formats are skipped, since the owner would convert the image for each.
    const own = [...types].flatMap(([name, form]) => (name.startsWith('image/') && types.has('image/png') ? [] : form));
    this.#wanted = [...new Set([...common, ...(this.#options.hasOwnForms ? own : [])])].filter(
      (form) => !content.has(form),
    );
    await this.#keep(common);
    if (!this.#isLacking) this.gist = [...content.values()];
    await this.#keep(this.#wanted);
    this.isWhole = !this.#isLacking;
  }

  async #keep(forms: number[]): Promise<void> {
    for (const form of forms) {
      const data = await this.#ask(form);
      if (data) this.content.set(form, data);
    }
  }

  /** By name. Requesting formats that are not media types, such as DELETE, can have side effects. */
  async #mediaTypes(): Promise<Map<string, number>> {
    const x = this.#x;
    const offered = wordsOf(await this.#ask(x.atoms.TARGETS));
    const names = await Promise.all(
      offered.map((atom) => x.askAbout<string>((done) => x.client.GetAtomName(atom, done))),
    );
    return new Map(offered.flatMap((atom, index) => (names[index]?.includes('/') ? [[names[index], atom]] : [])));
  }

  #ask(form: number, room = this.#room): Promise<Buffer | undefined> {
    const answer = this.#asked.get(form) ?? this.#read(form, form === this.#x.atoms.TARGETS ? TARGETS_BYTES_MAX : room);
    this.#asked.set(form, answer);
    return answer;
  }

  async #read(form: number, bytesMax: number): Promise<Buffer | undefined> {
    const lacking = () => {
      this.#isLacking = true;
      return undefined;
    };
    if (this.#isClosed) return lacking();
    const patience = { signal: this.#options.signal, onSilence: () => this.#onSilence() };
    const data = await this.#selection.reader.read(form, bytesMax, patience).catch((error: unknown) => {
      if (error instanceof ComputerError && error.code === 'limit-exceeded') return lacking();
      throw error;
    });
    if (this.#isSpoilt) throw new Error('The selection may have changed.');
    this.#room = Math.max(0, this.#room - (data?.length ?? 0));
    return data;
  }
}
