import { type BetaToolRunContext, ToolError } from '@anthropic-ai/sdk/helpers/beta/toolsets';
import type { BetaRunnableTool } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool';
import { Serial } from '../../protocol/async.js';
import { refusalText } from '../refusals.js';

type Content = Awaited<ReturnType<BetaRunnableTool['run']>>;

/** For `.catch`: the SDK gives the model a ToolError's text as it is. */
export function refuse(error: unknown): never {
  throw error instanceof ToolError ? error : new ToolError(refusalText(error));
}

/** What makes a definition a tool for the runner. That starts the calls of a turn together, so they are queued. */
export function runnable(
  run: (input: unknown, signal?: AbortSignal) => Promise<Content>,
): Pick<BetaRunnableTool<unknown>, 'parse' | 'run'> {
  const calls = new Serial();
  return {
    parse: (input) => input,
    run: (input, context?: BetaToolRunContext) =>
      calls.run(() => run(input, context?.signal ?? undefined)).catch(refuse),
  };
}
