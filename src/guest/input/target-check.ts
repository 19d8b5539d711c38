import type { Step } from '../../wire/input.js';

export const WHEEL_BUTTONS = [4, 5, 6, 7];

/** Ensures that a batch's input goes where its sender intends. Either method refuses by rejecting. */
export interface TargetCheck {
  /** With `isSynced`, the server has just answered, so all its earlier events have been read. */
  before(step: Step, state: { isSynced: boolean }): Promise<void>;
  /** Calls `press` once the keys would go to the right window. */
  aim(keys: { keysyms: number[]; isText: boolean }, press: () => void): Promise<void>;
}

/** Whether the step presses or releases a mouse button, not counting the wheel. */
export function isPress(step: Step): boolean {
  if (step.type === 'click') return step.buttons.some((button) => !WHEEL_BUTTONS.includes(button));
  return step.type === 'button' || step.type === 'drag';
}

/** For keys that the guest sends to a window that it has just focused itself. */
export const ANY_TARGET: TargetCheck = { before: async () => {}, aim: async (_, press) => press() };
