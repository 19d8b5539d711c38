/** Pure functions that decide which X clients may keep running while a person holds the desktop. */
import type { ClientHistory } from './client-history.js';
import { DESKTOP, type RequestEffect } from './request-effects.js';

export interface XClient {
  id: number;
  /** Absent if the process that connected has ended. */
  pid?: number;
  /** Identifies the application (a program with a window) that this client is, or is a helper of. */
  application?: number;
  /** The client's program is starting up, and has not shown its window yet. */
  isStarting: boolean;
  /**
   * The person's last click or key went to this client's application. It may then read the screen, for a colour picker.
   */
  isInUse: boolean;
  /** A script that talks to X directly, and whose window the person has not used and does not have the focus on. */
  isUnchosenScript: boolean;
  /** The guest's own, the window manager, the panel or the Bot's browser. */
  isTrusted: boolean;
  isFiltered: boolean;
  history?: Pick<ClientHistory, 'reached' | 'listening' | 'grabs'>;
}

export type Decision = 'run' | 'suspend' | 'disconnect';

/**
 * An application keeps running. Any other client could read the screen at any moment, so it is suspended. Two kinds are
 * disconnected instead: a key listener, because keys would queue up for it while it is suspended, and the holder of a
 * grab, because the grab would never end.
 */
export function rule(client: XClient, all: XClient[], ownerOf: (window: number) => number): Decision {
  const { application, history } = client;
  if (client.isTrusted) return 'run';
  const isAnothers = (owner: number) =>
    owner === DESKTOP || all.some((other) => other.id === owner && (!application || other.application !== application));
  if ([...(history?.listening.values() ?? [])].map(ownerOf).some(isAnothers)) return 'disconnect';
  if (client.isFiltered) return !application && history?.grabs.size ? 'disconnect' : 'run';
  const hasPried = [...(history?.reached ?? [])].some(isAnothers);
  const isApplication = (application || client.isStarting) && !client.isUnchosenScript;
  if (client.isInUse || (isApplication && !hasPried)) return 'run';
  return history?.grabs.size || client.pid === undefined ? 'disconnect' : 'suspend';
}

/** What the filter knows of a client that has connected through it. */
export interface NewClient {
  hasWindow: boolean;
  history: Pick<ClientHistory, 'owns' | 'isManager' | 'pollsKeys'>;
}

/** `selections` are the atoms of the selections that hold what a person copies. */
export function isRefused(effect: RequestEffect, { hasWindow, history }: NewClient, selections: number[]): boolean {
  if (history.isManager) return false;
  switch (effect.kind) {
    case 'reach':
      return !history.owns(effect.window);
    case 'listen':
      return effect.isOn && !history.owns(effect.window);
    case 'grab':
      return effect.isOn && !hasWindow;
    case 'poll':
      return !hasWindow || history.pollsKeys;
    case 'meddle':
      return !hasWindow && !history.owns(effect.window);
    case 'copy':
    case 'paste':
      return !hasWindow && selections.includes(effect.selection);
    default:
      return false;
  }
}
