import { SECOND_MS } from '../../base/units.js';
import { DESKTOP, type RequestEffect } from './request-effects.js';

/** An application asks which keys are down when it gets the focus. Only a keylogger asks more often than this. */
const POLLS_PER_SECOND_MAX = 10;

/** What one X client has done to windows that are not its own. */
export class ClientHistory {
  /** The clients whose windows it has read or driven. */
  readonly reached = new Set<number>();
  /** The windows whose key events this client receives. */
  readonly listening = new Map<string, number>();
  /** The window of each grab that it holds. */
  readonly grabs = new Map<string, number>();
  /** When it last read or drove a window that is not its own. */
  reachedAt = Number.NEGATIVE_INFINITY;
  isManager = false;
  readonly #client: number;
  readonly #ownerOf: (window: number) => number;
  #polls = { since: 0, count: 0 };

  constructor(client: number, ownerOf: (window: number) => number) {
    this.#client = client;
    this.#ownerOf = ownerOf;
  }

  get pollsKeys(): boolean {
    return this.#polls.count > POLLS_PER_SECOND_MAX;
  }

  owns(window: number): boolean {
    return this.#ownerOf(window) === this.#client;
  }

  /** Returns whether this request may make the client interfere with a person in a new way. */
  note(effect: RequestEffect, now: number): boolean {
    switch (effect.kind) {
      case 'manage':
        this.isManager = true;
        return false;
      case 'reach':
        return !this.owns(effect.window) && this.#reach(this.#ownerOf(effect.window), now);
      case 'listen':
        return !this.owns(effect.window) && switched(this.listening, effect);
      case 'grab':
        return switched(this.grabs, effect);
      case 'poll':
        if (now - this.#polls.since > SECOND_MS) this.#polls = { since: now, count: 0 };
        this.#polls.count++;
        return this.pollsKeys && this.#reach(DESKTOP, now);
      default:
        return false;
    }
  }

  #reach(owner: number, now: number): boolean {
    this.reachedAt = now;
    return this.reached.size < this.reached.add(owner).size;
  }
}

function switched(
  windows: Map<string, number>,
  { name, window, isOn }: Extract<RequestEffect, { isOn: boolean }>,
): boolean {
  if (isOn) windows.set(name, window);
  else windows.delete(name);
  return isOn;
}
