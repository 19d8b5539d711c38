/** What the guest knows of a browser, and which actions that allows. */
import { askDesktop, type DesktopCall } from '../computers/link/calls.js';
import { ComputerError } from '../protocol/errors.js';
import type { BrowserPrompt, Tab } from '../protocol/methods/browser.js';
import type { BrowserCommand } from '../wire/browser.js';
import type { CallResult } from '../wire/calls.js';

export type State = CallResult<'browser.state'> & { current: Tab };

const ANSWERS: Record<BrowserPrompt['type'], string> = {
  fileChooser: 'Answer it with `upload` and `paths`, or with `dialog`, whose `text` is the path to save to.',
  print: 'Answer it with the `dialog` action. To accept saves a PDF.',
  signIn: 'Answer it with the `dialog` action, with `username` and `password`.',
  other: 'Dismiss it with the `dialog` action, or give that one of its buttons as `button`.',
};

/** A brief state has no downloads, no target, and perhaps old titles. */
export async function stateOf(call: DesktopCall, params: { command?: BrowserCommand; brief: boolean }): Promise<State> {
  const state = await askDesktop(call, 'browser.state', { fenceToken: call.fenceToken, ...params });
  const current = state.tabs.find((tab) => tab.current);
  if (!current) throw new ComputerError('provider-failure', 'The browser has no tab.', { retryable: true });
  return { ...state, current };
}

export function blockerOf({ blockedBy, isBubble }: State): BrowserPrompt | undefined {
  return isBubble ? undefined : blockedBy;
}

/** Whether the page's script is stopped, so that the page cannot even be read. */
export function isHalted({ current, blockedBy }: State): boolean {
  return current.crashed || current.dialog !== undefined || blockedBy?.type === 'print';
}

export function requireAlive({ current }: State): void {
  if (!current.crashed) return;
  throw new ComputerError('provider-failure', 'The tab has crashed.', {
    reason: 'tab_crashed',
    hint: 'Use `navigate` or `reload`.',
  });
}

export function requireUsable(state: State, isReading: boolean): void {
  requireAlive(state);
  const obstacle = obstacleOf(state.current, isReading && !isHalted(state) ? undefined : blockerOf(state));
  if (obstacle) throw obstacle;
}

/** The error for an action that something has cut short. */
export function interruption(now: State, before: State): ComputerError {
  const isClosed = !now.tabs.some(({ tabId }) => tabId === before.current.tabId);
  const cause =
    (!isClosed && obstacleOf(now.current, now.blockedBy)) ||
    new ComputerError('conflict', isClosed ? 'The tab has closed.' : 'A dialog came up, and is gone again.');
  return cause.with({ message: `The action was not finished. ${cause.message}` });
}

function obstacleOf({ dialog }: Tab, prompt: BrowserPrompt | undefined): ComputerError | undefined {
  const refuse = (what: string, words: string, hint: string) =>
    new ComputerError('conflict', `${what}: ${JSON.stringify(words.slice(0, 500))}`, { reason: 'dialog_open', hint });
  if (dialog) return refuse(`A dialog is open (${dialog.type})`, dialog.message, 'Answer it with the `dialog` action.');
  return prompt && refuse(`A prompt of the browser's is open (${prompt.type})`, prompt.title, ANSWERS[prompt.type]);
}
