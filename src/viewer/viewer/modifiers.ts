/** On Apple devices, Command does what Control does on the desktop, and Option types characters. */
export const IS_APPLE = /Mac|iPhone|iPad/.test(navigator.platform);

export function modifiersOf({ ctrlKey, metaKey, altKey, shiftKey }: KeyboardEvent | MouseEvent): string[] {
  const held = { ctrl: ctrlKey || (metaKey && IS_APPLE), super: metaKey && !IS_APPLE, alt: altKey, shift: shiftKey };
  return Object.entries(held).flatMap(([name, isHeld]) => (isHeld ? name : []));
}
