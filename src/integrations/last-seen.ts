import { randomUUID } from 'node:crypto';
import type { Size } from '../protocol/fields.js';
import { invalidated, type Revision, type WatchedField, watchedFields } from '../protocol/revision.js';

export type Pin = Pick<Revision, WatchedField>;

/** A screenshot, or a snapshot of a page, on its way to a model. */
interface Look {
  /** Known only to a model that has read it. */
  id: string;
  pin: Pin;
  hasPixels: boolean;
  /** The title of a dialog that it is the first to show. */
  newDialog?: string;
}

/** The message of a refusal that only the model's next turn can lift. */
export const UNREAD = 'The latest screenshot or snapshot shows that, and this action did not wait for it.';

function pinOf({ backendGeneration, controlEpoch, displayId }: Revision): Pin {
  return { backendGeneration, controlEpoch, displayId };
}

/** Short, since a model has to copy it. */
const newId = () => randomUUID().slice(0, 6);

const changeBetween = (a: Pin, b: Pin) => watchedFields.find((field) => a[field] !== b[field]);

/**
 * What a model has seen. Its actions are pinned to that, and to nothing before it has looked. A model writes all the
 * calls of a turn before it gets any answer, so a look that shows a change counts only once it is known to be read.
 */
export class LastSeen {
  /** Of the display, once that is known. */
  size?: Size;
  /** Its last screenshot, for what depends on pixels. */
  #screen?: Look;
  /** That, or a later snapshot of a page, for the browser and commands. */
  #any?: Look;
  #unread: Look[] = [];

  copy(): LastSeen {
    const copy = new LastSeen();
    [copy.size, copy.#screen, copy.#any, copy.#unread] = [this.size, this.#screen, this.#any, this.#unread];
    return copy;
  }

  /** Notes what is being sent to the model, and returns the id that proves it read. */
  show(revision: Revision, { hasPixels, newDialog }: Pick<Look, 'hasPixels' | 'newDialog'>): string {
    const pin = pinOf(revision);
    const isSame = (other?: Look) => other !== undefined && newDialog === undefined && !changeBetween(other.pin, pin);
    const waiting = this.#unread.find((other) => other.hasPixels === hasPixels);
    if (waiting && isSame(waiting)) return waiting.id;
    const known = hasPixels ? (this.#screen ?? this.#any) : this.#any;
    const id = known && isSame(known) ? known.id : newId();
    const look = { id, pin, hasPixels, newDialog };
    if (known && !isSame(known)) this.#unread = [...this.#unread.filter((other) => other !== waiting), look];
    else this.#accept(look);
    return id;
  }

  /** An action that comes before any look pins those after it. */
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

  /** For the browser and commands, which no dialog is in the way of. */
  pinForOthers(): Pin | undefined {
    const [known, unread] = [this.#any?.pin, this.#unread.at(-1)];
    if (known && unread && changeBetween(known, unread.pin)) throw refusal(known, unread);
    return known;
  }

  /** For a look at a part of the last screenshot, which does no harm. */
  pinForZoom(): Pin | undefined {
    return (this.#unread.find(({ hasPixels }) => hasPixels) ?? this.#screen ?? this.#any)?.pin;
  }

  #accept(look: Look): void {
    this.#any = look;
    if (look.hasPixels) this.#screen = look;
  }
}

function refusal(known: Pin, { pin, newDialog }: Look) {
  const field = changeBetween(known, pin);
  const error = invalidated(field ?? 'target');
  const change = field ? error.message : `The dialog ${JSON.stringify(newDialog ?? '')} has come up.`;
  return error.with({ message: `${change} ${UNREAD}` });
}
