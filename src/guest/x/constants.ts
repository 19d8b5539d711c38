/** Numbers of the X protocol that the package does not name. */

export const Z_PIXMAP = 2;

export const ALT_MASK = 0x8;
/** Control, Alt and Super. */
export const SHORTCUT_MASK = 0x4 | ALT_MASK | 0x40;

export const KEYSYM = {
  space: 0x20,
  backspace: 0xff08,
  tab: 0xff09,
  return: 0xff0d,
  home: 0xff50,
  end: 0xff57,
  keypadEnter: 0xff8d,
  shift: 0xffe1,
  rightShift: 0xffe2,
  control: 0xffe3,
  rightControl: 0xffe4,
  capsLock: 0xffe5,
  alt: 0xffe9,
  rightAlt: 0xffea,
};

/** Whether the keysym is a non-character key, such as Return, an arrow, F1 or Shift. */
export const isFunctionKey = (keysym: number) => keysym >> 8 === 0xff;

export const ALL_PLANES = 0xffffffff;

/** Modes of ChangeProperty. */
export const REPLACE = 0;
export const APPEND = 2;
