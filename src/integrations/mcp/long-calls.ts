/** Calls that outlast a client's patience. They go on, and the model asks for their answers with `wait`. */
import { randomUUID } from 'node:crypto';
import type { CallToolResult } from '@modelcontextprotocol/server';
import { abortable, onAbort, within } from '../../base/async.js';
import { HOUR_MS, SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';

/** Clients commonly give up on a call after a minute. */
export const PATIENCE_MS = 45 * SECOND_MS;

const CALLS_MAX = 32;

/** An answer that nobody asks for is dropped after this long. */
const ANSWER_KEPT_MS = HOUR_MS;

interface LongCall {
  answer: Promise<CallToolResult>;
  stop: AbortController;
  isAnswered?: boolean;
}

const said = (fields: object, text: string): CallToolResult => ({
  content: [{ type: 'text', text }],
  structuredContent: { ...fields, next: text },
});

const stillGoing = (callId: string) =>
  said({ stillGoing: true, callId }, `Still going. Call \`wait\` with the callId "${callId}" for the answer.`);

export class LongCalls {
  readonly #calls = new Map<string, LongCall>();

  /** Until the call is said to be still going, `cancelled` ends it. */
  async run(work: (signal: AbortSignal) => Promise<CallToolResult>, cancelled: AbortSignal): Promise<CallToolResult> {
    if (this.#calls.size >= CALLS_MAX)
      this.#calls.delete([...this.#calls].find(([, call]) => call.isAnswered)?.[0] ?? '');
    const stop = new AbortController();
    const stopListening = onAbort(cancelled, () => stop.abort());
    const call: LongCall = { answer: work(stop.signal), stop };
    const answer = await within(PATIENCE_MS, call.answer, () => undefined).finally(stopListening);
    if (answer) return answer;
    if (this.#calls.size >= CALLS_MAX) {
      stop.abort();
      throw new ComputerError('limit-exceeded', `${CALLS_MAX} calls are still going, so this one was stopped.`);
    }
    const callId = randomUUID().slice(0, 6);
    this.#calls.set(callId, call);
    void call.answer.finally(() => {
      call.isAnswered = true;
      setTimeout(() => this.#calls.delete(callId), ANSWER_KEPT_MS).unref();
    });
    return stillGoing(callId);
  }

  async wait(callId: string, cancel: boolean, signal: AbortSignal): Promise<CallToolResult> {
    const call = this.#calls.get(callId);
    if (!call)
      throw new ComputerError(
        'not-found',
        'There is no such call. The server may have restarted, which ends its calls.',
      );
    if (cancel) call.stop.abort();
    return within(PATIENCE_MS, abortable(call.answer, signal), () => stillGoing(callId));
  }

  close(): void {
    for (const { stop } of this.#calls.values()) stop.abort();
    this.#calls.clear();
  }
}
