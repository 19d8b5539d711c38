import { randomUUID } from 'node:crypto';
import type { Size } from '../protocol/fields.js';
import { invalidated, type Revision, type WatchedField, watchedFields } from '../protocol/revision.js';

export type Pin = Pick<Revision, WatchedField>;

/** A screenshot, or a snapshot of a page, on its way to a model. */
interface Look {
  /** A random id in the answer. A model that quotes it must have read the answer. */
  id: string;
  pin: Pin;
  hasPixels: boolean;
  /** A change that no earlier look showed, and that the pin does not tell, such as a new dialog. */
  news?: string;
}

/** Ends the message for an action that was sent before the model had read a look that shows a change. */
export const UNREAD = 'The latest screenshot or snapshot shows that, and this action did not wait for it.';

function pinOf({ backendGeneration, controlEpoch, displayId }: Revision): Pin {
  return { backendGeneration, controlEpoch, displayId };
}

/** Short, since a model has to copy it. */
const newId = () => randomUUID().slice(0, 6);

const changeBetween = (a: Pin, b: Pin) => watchedFields.find((field) => a[field] !== b[field]);

/**
 * The revision that a model last saw. Each action is pinned to that revision, so the fence refuses the action if the
 * revision has changed. Before the first look there is no pin.
 *
 * A model writes all the calls of a turn before it gets any answer. If it sends a screenshot and a click together, it
 * chose the click without seeing the screenshot. So a look that shows a change moves the pin only once the model is
 * known to have read it.
 */
export class LastSeen {
  /** The size of the display, once that is known. */
  size?: Size;
  /** The model's last screenshot. Mouse and keyboard actions are pinned to it. */
  #screen?: Look;
  /**
   * The model's last screenshot or page snapshot, whichever is later. Browser actions and commands are pinned to it.
   */
  #any?: Look;
  #unread: Look[] = [];

  copy(): LastSeen {
    const copy = new LastSeen();
    [copy.size, copy.#screen, copy.#any, copy.#unread] = [this.size, this.#screen, this.#any, this.#unread];
    return copy;
  }

  /**
   * Records a look that is being sent to the model. Returns the id that the model can quote to prove that it has read
   * the look.
   */
  show(revision: Revision, { hasPixels, news }: Pick<Look, 'hasPixels' | 'news'>): string {
    const pin = pinOf(revision);
    const isSame = (other?: Look) => other !== undefined && news === undefined && !changeBetween(other.pin, pin);
    const waiting = this.#unread.find((other) => other.hasPixels === hasPixels);
    if (waiting && isSame(waiting)) return waiting.id;
    const known = hasPixels ? (this.#screen ?? this.#any) : this.#any;
    const id = known && isSame(known) ? known.id : newId();
    const look = { id, pin, hasPixels, news };
    if (known && !isSame(known)) this.#unread = [...this.#unread.filter((other) => other !== waiting), look];
    else this.#accept(look);
    return id;
  }

  /** If the model acts before its first look, later actions are pinned to the revision of that first action. */
  assume(revision: Revision, { hasPixels }: Pick<Look, 'hasPixels'>): void {
    const look = { id: newId(), pin: pinOf(revision), hasPixels };
    if (hasPixels) this.#screen ??= look;
    else this.#any ??= look;
  }

  /** The model has read the look with this id, and those before it. */
  readUpTo(id: string | undefined): void {
    const count = this.#unread.findIndex((look) => look.id === id) + 1;
    for (const look of this.#unread.slice(0, count)) this.#accept(look);
    this.#unread = this.#unread.slice(count);
  }

  readAll(): void {
    this.readUpTo(this.#unread.at(-1)?.id);
  }

  /** For the mouse and the keyboard. Throws while a screenshot that shows a change is unread. */
  pinForInput(): Pin | undefined {
    const known = (this.#screen ?? this.#any)?.pin;
    const unread = this.#unread.find(({ hasPixels }) => hasPixels);
    if (known && unread) throw refusal(known, unread);
    return known;
  }

  /**
   * For the browser and commands. A new dialog does not obstruct those, so only an unread change of revision throws.
   */
  pinForOthers(): Pin | undefined {
    const [known, unread] = [this.#any?.pin, this.#unread.at(-1)];
    if (known && unread && changeBetween(known, unread.pin)) throw refusal(known, unread);
    return known;
  }

  /** For zooming into the last screenshot. A zoom is harmless, so an unread screenshot does not make it throw. */
  pinForZoom(): Pin | undefined {
    return (this.#unread.find(({ hasPixels }) => hasPixels) ?? this.#screen ?? this.#any)?.pin;
  }

  #accept(look: Look): void {
    this.#any = look;
    if (look.hasPixels) this.#screen = look;
  }
}

function refusal(known: Pin, { pin, news }: Look) {
  const field = changeBetween(known, pin);
  const error = invalidated(field ?? 'target');
  const change = field ? error.message : news;
  return error.with({ message: `${change} ${UNREAD}` });
}
