import { KiB, MiB } from '../base/units.js';
import { ComputerError } from '../protocol/errors.js';
import { TRANSFER_MS_MAX, UNASKED_ANSWER_BYTES_MAX } from '../protocol/limits.js';
import type { Method } from '../protocol/method.js';
import { isMethodName, methods } from '../protocol/methods.js';
import { ByteBudget, type Release } from './byte-budget.js';
import { accountNameOf } from './limits.js';
import type { Principal } from './tokens.js';

/**
 * A message up to this size is not counted, so that a click never waits behind a file. The limit on calls in flight
 * bounds the memory of small messages.
 */
export const SMALL_BYTES_MAX = 64 * KiB;

const NOTHING: Release = () => {};

interface Answered {
  principal: Principal;
  userId?: string;
  method: string;
}

/**
 * Bounds the large requests and answers that are in the daemon's memory. `userId` is always the User that a call names.
 */
export class Traffic {
  readonly #requests: ByteBudget;
  readonly #answers: ByteBudget;
  readonly #accountBytesMax: number;

  constructor({ inFlightMiBPerUser, inFlightMiB }: { inFlightMiBPerUser: number; inFlightMiB: number }) {
    this.#accountBytesMax = inFlightMiBPerUser * MiB;
    const max = { ofAccount: this.#accountBytesMax, ofAll: inFlightMiB * MiB };
    this.#requests = new ByteBudget(max);
    this.#answers = new ByteBudget(max);
  }

  roomForRequest(principal: Principal, bytes: number, signal: AbortSignal): Promise<Release> {
    return this.#requests.reserve(senderOf(principal), bytes, signal);
  }

  chargeRequest(principal: Principal, bytes: number): Release {
    return bytes > SMALL_BYTES_MAX ? this.#requests.charge(senderOf(principal), bytes) : NOTHING;
  }

  hasSentTooMuch(principal: Principal): boolean {
    return this.#requests.heldBy(senderOf(principal)) > this.#accountBytesMax;
  }

  /** Lets one call reserve memory for its answer while the answer is being gathered. */
  roomOf(principal: Principal, userId: string | undefined, signal: AbortSignal) {
    let room: Promise<Release> | undefined;
    let isOver = false;
    return {
      make: (bytes: number, bytesMax: number) => {
        if (bytes > UNASKED_ANSWER_BYTES_MAX && !isOver)
          room ??= this.#answers.reserve(accountNameOf(principal, userId), bytesMax, signal);
        return room;
      },
      release() {
        isOver = true;
        room?.then((release) => release(), NOTHING);
      },
    };
  }

  /**
   * Charges an answer to the budget until it has been sent. If sending takes too long, `cut` is called to close the
   * connection. Throws if the budget is exhausted, and the answer must then be dropped.
   */
  chargeAnswer({ principal, userId, method }: Answered, bytes: number, cut: () => void): Release {
    if (bytes <= SMALL_BYTES_MAX) return NOTHING;
    const account = accountNameOf(principal, userId);
    const { mutates }: Partial<Method> = isMethodName(method) ? methods[method] : {};
    if (this.#answers.isExhausted(account)) throw mutates ? dropped() : unread();
    const timer = setTimeout(cut, TRANSFER_MS_MAX).unref();
    const release = this.#answers.charge(account, bytes);
    return () => {
      clearTimeout(timer);
      release();
    };
  }

  /** Called before a call runs. Throws if the account has left too many answers unread. */
  requireAnswersRead(principal: Principal, userId: string | undefined): void {
    if (this.#answers.isExhausted(accountNameOf(principal, userId))) throw unread();
  }
}

const UNREAD = { reason: 'answers_unread', hint: 'Read them, or make fewer calls at once.' };

function unread(): ComputerError {
  return new ComputerError('limit-exceeded', 'Too many large answers for this User are unread.', {
    ...UNREAD,
    retryable: true,
  });
}

function dropped(): ComputerError {
  const message = 'The call has run, but its answer was dropped, since too many others for this User are unread.';
  return new ComputerError('outcome-unknown', message, UNREAD);
}

/**
 * The account that a request is charged to. A request must be read before the User that it names is known, so requests
 * with an operator's token count only toward the total.
 */
function senderOf(principal: Principal): string | undefined {
  return principal.userId === undefined ? undefined : accountNameOf(principal);
}
