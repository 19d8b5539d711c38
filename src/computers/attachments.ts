import { randomUUID } from 'node:crypto';
import type { Attachment } from '../protocol/methods/computer.js';
import { History } from '../state/history.js';
import type { State } from '../state/state.js';
import type { ComputerRecord } from './record.js';

const KEPT_MAX = 1000;

type Actor = Pick<Attachment, 'botId' | 'tokenId'>;

/** Who has opened one Computer, and when. */
export class Attachments {
  readonly #state: State;
  readonly #record: ComputerRecord;
  readonly #history: History<Attachment>;

  constructor(state: State, record: ComputerRecord) {
    this.#state = state;
    this.#record = record;
    this.#history = new History(state, record.id, 'attachment', KEPT_MAX);
  }

  add(actor: Actor): Attachment {
    const { backendGeneration } = this.#record;
    const attachment = { attachmentId: randomUUID(), ...actor, backendGeneration, at: new Date().toISOString() };
    this.#state.unflushed(() => this.#history.put(attachment.attachmentId, attachment));
    return attachment;
  }

  /** An actor who has never opened the Computer is attached now. */
  latestOf(actor: Actor): Attachment {
    return this.#history.recent(1, actor)[0] ?? this.add(actor);
  }

  recent(limit: number): Attachment[] {
    return this.#history.recent(limit);
  }
}
