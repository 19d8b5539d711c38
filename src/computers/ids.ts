/** Ids from callers are any text. Only these derived names ever reach a path, a label or a command. */
import { createHash, randomBytes } from 'node:crypto';

const BOT_SLUG_CHARACTERS_MAX = 28;

export function digest(text: string, hexDigits: number): string {
  return createHash('sha256').update(text).digest('hex').slice(0, hexDigits);
}

/** The id of the User's primary Computer, or of a fork. No User's id begins with a space, so the two cannot collide. */
export function computerIdOf(userId: string, forkId?: string): string {
  return digest(forkId === undefined ? userId : ` ${JSON.stringify([userId, forkId])}`, 32);
}

/** Empty if the id has no letter or digit that a slug can hold. */
export function slugOf(id: string, charactersMax: number): string {
  return id
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-|-$/g, '')
    .slice(0, charactersMax);
}

export function botKeyOf(botId: string): string {
  const id = botId.trim();
  return `${slugOf(id, BOT_SLUG_CHARACTERS_MAX) || 'bot'}-${digest(id, 12)}`;
}

export function newVolumeSetId(): string {
  return randomBytes(16).toString('hex');
}
