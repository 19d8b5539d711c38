import {
  BetaAbstractComputerToolset20260801,
  type BetaComputerMemberResult,
  type BetaComputerToolsetOptions,
  type BetaToolsetCallContext,
} from '@anthropic-ai/sdk/helpers/beta/toolsets';
import type {
  BetaComputerMemberInput,
  BetaComputerMemberName,
  BetaComputerToolset20260801,
} from '@anthropic-ai/sdk/resources/beta';
import type { TenantHandle } from '../../client/index.js';
import { conversationOf } from '../conversation.js';
import { type ModelSession, type ModelSessionOptions, modelSessionAt } from '../model-session.js';
import { base64Of } from '../text.js';
import { members } from './members.js';
import { inTurn } from './runnable.js';

export type ComputerToolsetOptions = BetaComputerToolsetOptions & ModelSessionOptions;

/** `computer_toolset_20260801` on a Bot's desktop. The SDK demands `confirm` unless the keyboard is switched off. */
export class ComputerToolset extends BetaAbstractComputerToolset20260801 {
  readonly #bot: TenantHandle;
  readonly #modelSession: ModelSession;

  constructor(bot: TenantHandle, { maxSize, ...options }: ComputerToolsetOptions = {}) {
    super(options);
    this.#bot = bot;
    this.#modelSession = modelSessionAt(bot, { maxSize });
  }

  override toJSON(): BetaComputerToolset20260801 {
    conversationOf(this.#bot).turns.noteRequest();
    return super.toJSON();
  }

  protected override async execute(
    { signal }: BetaToolsetCallContext,
    name: BetaComputerMemberName,
    input: BetaComputerMemberInput,
  ): Promise<BetaComputerMemberResult> {
    const context = { modelSession: this.#modelSession, signal: signal ?? undefined, look: false };
    const outcome = await inTurn(this.#bot, () => members[name](context, input));
    return outcome && 'bytes' in outcome ? { data: base64Of(outcome.bytes), mediaType: 'image/png' } : outcome;
  }
}
