/** The viewer's state in words. */
import type { RebindReason } from '../../protocol/methods/computer.js';
import type { IconName } from '../shared/icon.js';
import type { ViewerState } from './state.js';

export interface Status {
  tone: 'good' | 'own' | 'busy' | 'bad' | 'idle';
  label: string;
  /** What stands in place of the screen, or over it. `wake` labels a button that starts the Computer. */
  cover?: { icon: IconName; text: string; wake?: string };
}

const covered = (tone: Status['tone'], label: string, icon: IconName, text: string, wake?: string): Status => ({
  tone,
  label,
  cover: { icon, text, wake },
});

const KEPT = 'Its windows have closed, and its files are still there.';

const NEWS: Record<RebindReason, string> = {
  woken: `The Computer has woken up. ${KEPT}`,
  recovered: `The Computer crashed, and has started again. ${KEPT}`,
  rebound: `The Computer was restarted. ${KEPT}`,
  updated: `The Computer was updated. ${KEPT}`,
  reassigned: `The Computer was set up differently. ${KEPT}`,
  reprovisioned: `The Computer was rebuilt. ${KEPT}`,
  restored: 'The Computer was put back to an earlier state.',
  provisioned: "This is a new Computer. Of the old one's files it has only those in the Bots' own and shared folders.",
  forked: 'This is a new copy of the Computer.',
};

export const newsOf = (reason: RebindReason) => NEWS[reason];

function whyEnded({ endedFor, presence }: ViewerState): string {
  if (endedFor === 'revoked') return 'This link was revoked. Ask for a new one.';
  if (endedFor === 'expired' || presence?.link?.endsSoonAt)
    return `This link has expired. Ask for a new one${presence?.lease?.isOwn ? ': within 10 minutes, it resumes where you were' : ''}.`;
  return 'This link is not known. Check that you have all of it, or ask for a new one.';
}

export function statusOf(viewerState: ViewerState): Status {
  const { line, presence, picture, problem, mayWake, isSwitching, isFinishing } = viewerState;
  if (line === 'refused') return covered('bad', 'Link ended', 'lock', whyEnded(viewerState));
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
  if (lease?.canMove)
    return covered(
      'busy',
      'In use on another device',
      'lock',
      'This link has taken over elsewhere, so the screen is private. You can move the takeover here.',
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
    return covered('idle', 'Asleep', 'moon', 'The Computer has gone to sleep.', 'Wake it');
  if (state === 'destroyed' && !mayWake)
    return covered(
      'idle',
      'Destroyed',
      'moon',
      'This Computer was destroyed.',
      presence.link?.control ? 'Make a new one' : undefined,
    );
  if (problem) return covered('bad', 'Unavailable', 'alert', `${problem} Trying again.`);
  if (!picture)
    return covered('busy', state === 'running' ? 'Connecting' : 'Waking', 'spin', 'The desktop is on its way.');
  if (line === 'stalled') return { tone: 'bad', label: 'No answer' };
  if (lease && isFinishing) return { tone: 'busy', label: 'Finishing your typing' };
  // The lease and its picture can arrive before the reply to `control.acquire`. No input is sent until that reply.
  if (lease && isSwitching) return { tone: 'busy', label: 'Changing hands' };
  return lease ? { tone: 'own', label: 'You are in control' } : { tone: 'good', label: 'The Bot is in control' };
}
