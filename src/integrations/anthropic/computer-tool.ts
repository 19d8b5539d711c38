import type { BetaRunnableTool } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool';
import type { BetaComputerMemberName } from '@anthropic-ai/sdk/resources/beta';
import * as z from 'zod';
import type { TenantHandle } from '../../client/index.js';
import { parseRequest } from '../../protocol/validation.js';
import { conversationOf } from '../conversation.js';
import { type ModelSessionOptions, modelSessionAt } from '../model-session.js';
import { base64Of } from '../text.js';
import { members } from './members.js';
import { runnable } from './runnable.js';

const version = z.object({ type: z.enum(['computer_20250124', 'computer_20251124']).default('computer_20251124') });
const named = z.object({ action: z.enum(Object.keys(members) as BetaComputerMemberName[]) });

export type ComputerToolOptions = z.input<typeof version> & ModelSessionOptions;

/** The single tool `computer`, for models that do not take the toolset. It answers each action with a screenshot. */
export function computerTool(bot: TenantHandle, options: ComputerToolOptions = {}): BetaRunnableTool<unknown> {
  const { type } = parseRequest(version, options);
  const modelSession = modelSessionAt(bot, options);
  const run: Parameters<typeof runnable>[1] = async (input, signal) => {
    const outcome = await members[parseRequest(named, input).action]({ modelSession, signal, look: true }, input);
    if (!outcome) return 'Done. Take a screenshot to see the effect.';
    if (!('bytes' in outcome)) return `X=${outcome.x},Y=${outcome.y}`;
    return [{ type: 'image', source: { type: 'base64', media_type: 'image/png', data: base64Of(outcome.bytes) } }];
  };
  return {
    name: 'computer' as const,
    ...(type === 'computer_20251124' ? { type, enable_zoom: true } : { type }),
    get display_width_px() {
      conversationOf(bot).turns.noteRequest();
      return modelSession.size.width;
    },
    get display_height_px() {
      return modelSession.size.height;
    },
    // The model chose each action assuming that the previous one would succeed, so a failure drops the rest.
    ...runnable(bot, run, { haltsOnFailure: true }),
  };
}
