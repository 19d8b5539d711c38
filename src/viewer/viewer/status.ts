/** The viewer's state in words. */
import type { IconName } from '../shared/icon.js';
import type { ViewerState } from './session.js';

export interface Status {
  tone: 'good' | 'own' | 'busy' | 'bad' | 'idle';
  label: string;
  /** What stands in place of the screen, or over it. */
  cover?: { icon: IconName; text: string; canWake?: boolean };
}

const covered = (tone: Status['tone'], label: string, icon: IconName, text: string, canWake?: boolean): Status => ({
  tone,
  label,
  cover: { icon, text, canWake },
});

export function statusOf({ line, presence, picture, problem, mayWake, isSwitching }: ViewerState): Status {
  if (line === 'refused') {
    const text =
      presence?.lease?.isOwn && presence.link?.endsSoonAt
        ? 'This link has ended. Ask for a new one: within 10 minutes of an expiry, it resumes where you were.'
        : 'This link has expired, was revoked, or is not whole. Ask for a new one.';
    return covered('bad', 'Link ended', 'lock', text);
  }
  if (line === 'disconnected') {
    const lease = presence?.lease?.isOwn ? ' The Bot stays out for 10 minutes.' : '';
    return covered('bad', 'Disconnected', 'spin', `Reconnecting.${lease}`);
  }
  if (!presence) return covered('busy', 'Connecting', 'spin', 'Reaching the daemon.');
  const { state, lease } = presence;
  if (lease?.canResume)
    return covered(
      'busy',
      'Takeover interrupted',
      'lock',
      'The link that held this desktop has expired. The screen stays private until you resume.',
    );
  if (lease && !lease.isOwn) {
    const who = lease.holder === 'human' ? 'Someone else' : 'An agent';
    return covered(
      'busy',
      `${who} is in control`,
      'lock',
      `The screen is private until it is handed back by: ${lease.ownerId}`,
    );
  }
  if (state === 'updating')
    return covered('busy', 'Updating', 'spin', 'The Computer is being rebuilt. This page goes on by itself.');
  if (state === 'stopping') return covered('busy', 'Stopping', 'spin', "The Computer's files are being stored.");
  if (state === 'hibernated' && !mayWake)
    return covered('idle', 'Asleep', 'moon', 'The Computer was hibernated.', true);
  if (state === 'destroyed' && !mayWake)
    return covered('idle', 'Destroyed', 'moon', 'Waking it makes a new Computer.', true);
  if (problem) return covered('bad', 'Unavailable', 'alert', `${problem} Trying again.`);
  if (!picture)
    return covered('busy', state === 'running' ? 'Connecting' : 'Waking', 'spin', 'The desktop is on its way.');
  // The lease and its picture can arrive before the reply to `control.acquire`. No input is sent until that reply.
  if (lease && isSwitching) return { tone: 'busy', label: 'Changing hands' };
  return lease ? { tone: 'own', label: 'You are in control' } : { tone: 'good', label: 'The Bot is in control' };
}
