import type { CallToolResult } from '@modelcontextprotocol/server';
import { ComputerError } from '../../protocol/errors.js';
import type { ModelSession } from '../model-session.js';
import { isUnread, refusalText } from '../refusals.js';
import { resultOf } from './tool.js';

/** If the screen is not what the model took it for, the refusal brings the screen as it is. */
export async function refusalOf(
  thrown: unknown,
  modelSession: ModelSession,
  signal: AbortSignal,
): Promise<CallToolResult> {
  const error = ComputerError.from(thrown);
  const { code, reason, message } = error;
  const refused = (text: string) => ({ ...resultOf({ text }), isError: true });
  if (isUnread(error))
    return refused(`${refusalText(error)} Then pass the \`screenId\` from its answer, which this call lacked.`);
  if (code === 'human-control-active')
    return refused(`${refusalText(error)} \`screenshot\` with \`waitMs\` does the waiting.`);
  const isOutdated = code === 'target-mismatch' || (code === 'revision-invalidated' && reason !== 'snapshot_stale');
  if (!isOutdated) return refused(refusalText(error));

  const image = await modelSession.look(signal, 0, message).catch(() => undefined);
  if (!image) return refused(`${refusalText(error)} Then pass the screenshot's \`screenId\`.`);
  const listed = await modelSession.call('window.list', {}, signal).catch(() => undefined);
  const front = listed?.windows.find(({ focused }) => focused);
  const focus = front
    ? ` The focus is on ${JSON.stringify(front.title)}, a window of ${JSON.stringify(front.app)}.`
    : '';
  const next = `This is the screen now. Decide again from what it shows, and pass the screenId "${image.screenId}".`;
  return { ...resultOf({ image, text: `${refusalText(error, next)}${focus}` }), isError: true };
}
