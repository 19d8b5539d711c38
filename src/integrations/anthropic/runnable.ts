import { type BetaToolRunContext, ToolError } from '@anthropic-ai/sdk/helpers/beta/toolsets';
import type { BetaRunnableTool } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool';
import type { TenantHandle } from '../../client/index.js';
import { conversationOf } from '../conversation.js';
import { refusalText } from '../refusals.js';

type Content = Awaited<ReturnType<BetaRunnableTool['run']>>;

/** The SDK gives the model a ToolError's text as it is. */
function refuse(error: unknown): never {
  throw error instanceof ToolError ? error : new ToolError(refusalText(error));
}

export function inTurn<T>(bot: TenantHandle, call: () => Promise<T>): Promise<T> {
  return conversationOf(bot).turns.run(call).catch(refuse);
}

/**
 * The `parse` and `run` that the SDK's tool runner needs. With `haltsOnFailure`, a failure drops the calls queued
 * behind it.
 */
export function runnable(
  bot: TenantHandle,
  run: (input: unknown, signal?: AbortSignal) => Promise<Content>,
  { haltsOnFailure = false } = {},
): Pick<BetaRunnableTool<unknown>, 'parse' | 'run'> {
  let failures = 0;
  return {
    parse: (input) => input,
    run(input, context?: BetaToolRunContext) {
      const failuresBefore = failures;
      return inTurn(bot, async () => {
        if (haltsOnFailure && failures > failuresBefore) throw new ToolError('Not run, as an earlier action failed.');
        return run(input, context?.signal ?? undefined).catch((error: unknown) => {
          failures++;
          throw error;
        });
      });
    },
  };
}
