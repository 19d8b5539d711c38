/** Which X clients may go on while a person holds the desktop, as pure functions. */
import type { Conduct } from './client-history.js';
import { DESKTOP, type Deed } from './request-effects.js';

export interface XClient {
  id: number;
  /** Absent if the process that connected has ended. */
  pid?: number;
  /** Names the program with a window that it is, or is a helper of. */
  application?: number;
  /** It has no window yet, but is on its way to one. */
  isStarting: boolean;
  /** The person's last click or key went to its application, which may have a colour picker, say. */
  isInUse: boolean;
  /** A script that speaks to X itself, and whose window the person has neither used nor got the focus on. */
  isUnchosenScript: boolean;
  /** The guest's own, the window manager or the Bot's browser. */
  isTrusted: boolean;
  isFiltered: boolean;
  conduct?: Pick<Conduct, 'reached' | 'listening' | 'grabs'>;
}

export type Ruling = 'run' | 'suspend' | 'disconnect';

/**
 * An application runs. Anything else could read the screen at any moment, and is suspended. Keys would queue up for a
 * suspended listener and a suspended grab would never end, so those clients are disconnected.
 */
export function rule(client: XClient, all: XClient[], ownerOf: (window: number) => number): Ruling {
  const { application, conduct } = client;
  if (client.isTrusted) return 'run';
  const isAnothers = (owner: number) =>
    owner === DESKTOP || all.some((other) => other.id === owner && (!application || other.application !== application));
  if ([...(conduct?.listening.values() ?? [])].map(ownerOf).some(isAnothers)) return 'disconnect';
  if (client.isFiltered) return !application && conduct?.grabs.size ? 'disconnect' : 'run';
  const hasPried = [...(conduct?.reached ?? [])].some(isAnothers);
  const isApplication = (application || client.isStarting) && !client.isUnchosenScript;
  if (client.isInUse || (isApplication && !hasPried)) return 'run';
  return conduct?.grabs.size || client.pid === undefined ? 'disconnect' : 'suspend';
}

/** What the filter knows of a client that has connected through it. */
export interface Newcomer {
  hasWindow: boolean;
  conduct: Pick<Conduct, 'owns' | 'isManager' | 'pollsKeys'>;
}

/** `selections` are those that hold what a person copies. */
export function isRefused(deed: Deed, { hasWindow, conduct }: Newcomer, selections: number[]): boolean {
  if (conduct.isManager) return false;
  switch (deed.kind) {
    case 'reach':
      return !conduct.owns(deed.window);
    case 'listen':
      return deed.isOn && !conduct.owns(deed.window);
    case 'grab':
      return deed.isOn && !hasWindow;
    case 'poll':
      return !hasWindow || conduct.pollsKeys;
    case 'meddle':
      return !hasWindow && !conduct.owns(deed.window);
    case 'copy':
    case 'paste':
      return !hasWindow && selections.includes(deed.selection);
    default:
      return false;
  }
}
