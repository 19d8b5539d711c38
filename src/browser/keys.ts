import { invalidField } from '../protocol/errors.js';

const ALIASES: Record<string, string> = {
  ...{ ctrl: 'Control', cmd: 'Control', command: 'Control', option: 'Alt', super: 'Meta', win: 'Meta' },
  ...{ return: 'Enter', esc: 'Escape', del: 'Delete', ins: 'Insert', pgup: 'PageUp', pgdn: 'PageDown' },
  ...{ up: 'ArrowUp', down: 'ArrowDown', left: 'ArrowLeft', right: 'ArrowRight', plus: '+', minus: '-' },
};

export const MODIFIERS = ['Control', 'Shift', 'Alt', 'Meta'];

const NAMES = [
  ...MODIFIERS,
  ...['Enter', 'Escape', 'Tab', 'Space', 'Backspace', 'Delete', 'Insert', 'Home', 'End', 'PageUp', 'PageDown'],
  ...['ArrowUp', 'ArrowDown', 'ArrowLeft', 'ArrowRight', 'ContextMenu'],
  ...Array.from({ length: 12 }, (_, index) => `F${index + 1}`),
];

/**
 * Translates a key or chord from the syntax of `input.act` to Playwright's. The whole chord is checked first, so that a
 * bad key cannot leave a modifier held down.
 */
export function playwrightKey(chord: string, isHeld = false): string {
  const parts = chord === ' ' ? ['Space'] : chord.split(/(?<!^|\+)\+/).map((part) => part.trim());
  const keys = parts.map((part) => {
    if (/^[!-~]$/.test(part)) return parts.length > 1 ? part.toLowerCase() : part;
    const plain = part.toLowerCase().replace(/[_ -]/g, '');
    const key = Object.hasOwn(ALIASES, plain) ? ALIASES[plain] : NAMES.find((name) => name.toLowerCase() === plain);
    if (!key) throw invalidField('action.key', `${JSON.stringify(part)} is not a key; use \`fill\` for text`);
    return key;
  });
  if (!isHeld && !keys.slice(0, -1).every((key) => MODIFIERS.includes(key)))
    throw invalidField('action.key', 'only modifiers can come before the last key');
  return keys.join('+');
}
