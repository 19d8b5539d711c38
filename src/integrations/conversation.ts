import type { TenantHandle } from '../client/index.js';
import { ComputerError } from '../protocol/errors.js';
import { LastSeen } from './last-seen.js';
import { Turns } from './turns.js';

/** All that the tools of one conversation share. The tools that are made from one handle serve one conversation. */
interface Conversation {
  lastSeen: LastSeen;
  turns: Turns;
}

/** The caller makes each tool separately, owns the handle and need never close it. So only a weak key can follow its life. */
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
