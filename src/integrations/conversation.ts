import type { TenantHandle } from '../client/index.js';
import { ComputerError } from '../protocol/errors.js';
import { LastSeen } from './last-seen.js';
import { Turns } from './turns.js';

/**
 * The state that the tools of one conversation share. All tools that are made from one handle belong to one
 * conversation.
 */
interface Conversation {
  lastSeen: LastSeen;
  turns: Turns;
}

/**
 * The caller creates each tool separately, so the handle is all that the tools have in common. The caller need never
 * close the handle, so the map is weak.
 */
const conversations = new WeakMap<TenantHandle, Conversation>();

export function conversationOf(bot: TenantHandle): Conversation {
  if (typeof bot?.opened?.screen !== 'object')
    throw new ComputerError('invalid-request', 'Pass the handle that `await client.open(…)` gives.');
  const conversation = conversations.get(bot) ?? newConversation();
  conversation.lastSeen.size ??= bot.opened.screen;
  conversations.set(bot, conversation);
  return conversation;
}

function newConversation(): Conversation {
  const lastSeen = new LastSeen();
  return { lastSeen, turns: new Turns(lastSeen) };
}
