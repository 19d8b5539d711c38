/** What an X request means for a person who holds the desktop, as pure functions of its bytes. */
import { SHORTCUT_MASK } from '../x/constants.js';
import { fieldsOf } from '../x/requests.js';

export const EXTENSIONS = [
  'XTEST',
  'XInputExtension',
  'XKEYBOARD',
  'MIT-SHM',
  'RECORD',
  'RENDER',
  'Composite',
] as const;
type Extension = (typeof EXTENSIONS)[number];

/** The numbers that one server gives its extensions. */
export type Numbering = Record<Extension, { majorOpcode: number; firstEvent: number }>;

/** In place of a window, for an effect on the whole desktop. Like the root window, this id belongs to the server. */
export const DESKTOP = 0;

export type RequestEffect =
  /** Reads the pixels of a window, or fakes input for it. */
  | { kind: 'reach'; window: number }
  /** Subscribes to a window's key events, or unsubscribes. A later effect with the same `name` replaces this one. */
  | { kind: 'listen'; window: number; name: string; isOn: boolean }
  /** Takes a device or the whole server for itself, or gives it back. */
  | { kind: 'grab'; window: number; name: 'server' | 'pointer' | 'keyboard'; isOn: boolean }
  /** Asks which keys are down. */
  | { kind: 'poll' }
  /** Asks to manage a window's children, as the window manager does for the root window. */
  | { kind: 'manage'; window: number }
  /** Moves, closes or focuses a window, changes what keys mean, or reads a terminal's copy of the selection. */
  | { kind: 'meddle'; window: number }
  | { kind: 'show'; window: number }
  | { kind: 'copy' | 'paste'; selection: number }
  /** Asks for a file descriptor. */
  | { kind: 'descriptor' };

type Reader = (request: Buffer, numbering: Numbering) => RequestEffect | undefined;

const EVENT_MASK_VALUE = 0x800;
const KEY_EVENTS_MASK = 0b11;
const SUBSTRUCTURE_REDIRECT_MASK = 0x100000;
/** Key presses and releases, plain and raw. */
const XI2_KEY_EVENTS_MASK = (1 << 2) | (1 << 3) | (1 << 13) | (1 << 14);
const XI2_GRAB_OF_KEY = 1;
const MASTER_KEYBOARD = 3;
/** The main block, with 0 for any key, and the keypad. */
const TEXT_KEYCODES = [
  [0, 65],
  [79, 91],
] as const;
const CUT_BUFFER0_ATOM = 9;
const [KEY_PRESS, MOTION_NOTIFY, CLIENT_MESSAGE] = [2, 6, 33];

const windowAt = (request: Buffer, offset?: number) => (offset === undefined ? DESKTOP : request.readUInt32LE(offset));

const on =
  (kind: 'reach' | 'meddle' | 'show', offset?: number): Reader =>
  (request) => ({ kind, window: windowAt(request, offset) });

const grab =
  (name: 'server' | 'pointer' | 'keyboard', isOn: boolean, offset?: number): Reader =>
  (request) => ({ kind: 'grab', name, isOn, window: windowAt(request, offset) });

const deviceGrab =
  (isOn: boolean, deviceOffset: number, offset?: number): Reader =>
  (request, numbering) =>
    grab(
      request.readUInt16LE(deviceOffset) === MASTER_KEYBOARD ? 'keyboard' : 'pointer',
      isOn,
      offset,
    )(request, numbering);

function listening(kind: string, window: number, isOn: boolean): RequestEffect {
  return { kind: 'listen', window, name: `${kind} ${window}`, isOn };
}

/** Grabbing a key counts as listening only if the key types text. A grab of a shortcut reveals no text. */
function keyGrab(window: number, keycode: number, modifiers: number): RequestEffect | undefined {
  const isText =
    TEXT_KEYCODES.some(([first, last]) => keycode >= first && keycode <= last) && !(modifiers & SHORTCUT_MASK);
  return isText ? listening('grab', window, true) : undefined;
}

function changeAttributes(request: Buffer): RequestEffect | undefined {
  const given = request.readUInt32LE(8);
  if (!(given & EVENT_MASK_VALUE)) return undefined;
  const valuesBefore = (given & (EVENT_MASK_VALUE - 1)).toString(2).replaceAll('0', '').length;
  const events = request.readUInt32LE(12 + 4 * valuesBefore);
  if (events & SUBSTRUCTURE_REDIRECT_MASK) return { kind: 'manage', window: windowAt(request, 4) };
  return listening('core', windowAt(request, 4), (events & KEY_EVENTS_MASK) !== 0);
}

function sendEvent(request: Buffer): RequestEffect | undefined {
  const type = request.readUInt8(12) & 0x7f;
  if (type >= KEY_PRESS && type <= MOTION_NOTIFY) return { kind: 'reach', window: windowAt(request, 4) };
  return type === CLIENT_MESSAGE ? { kind: 'meddle', window: windowAt(request, 16) } : undefined;
}

function selectDeviceEvents(request: Buffer, { XInputExtension: { firstEvent } }: Numbering): RequestEffect {
  const types = Array.from({ length: request.readUInt16LE(8) }, (_, index) => request.readUInt8(12 + 4 * index));
  const hasKeys = types.includes(firstEvent + 1) || types.includes(firstEvent + 2);
  return listening(`device ${request[13]}`, windowAt(request, 4), hasKeys);
}

function selectXi2Events(request: Buffer): RequestEffect {
  let events = 0;
  for (let left = request.readUInt16LE(8), at = 12; left > 0; left--) {
    const words = request.readUInt16LE(at + 2);
    if (words > 0) events |= request.readUInt32LE(at + 4);
    at += 4 + 4 * words;
  }
  return listening(`xi2 ${request[12]}`, windowAt(request, 4), (events & XI2_KEY_EVENTS_MASK) !== 0);
}

/** By major opcode for the core protocol, and by minor opcode for an extension. */
const READERS: Record<Extension | 'core', Record<number, Reader>> = {
  core: {
    2: changeAttributes,
    4: on('meddle', 4), // DestroyWindow
    7: on('meddle', 4), // ReparentWindow
    8: on('show', 4), // MapWindow
    10: on('meddle', 4), // UnmapWindow
    12: on('meddle', 4), // ConfigureWindow
    20: (request) => (request.readUInt32LE(8) === CUT_BUFFER0_ATOM ? { kind: 'meddle', window: DESKTOP } : undefined), // GetProperty
    22: (request) => ({ kind: 'copy', selection: request.readUInt32LE(8) }), // SetSelectionOwner
    24: (request) => ({ kind: 'paste', selection: request.readUInt32LE(8) }), // ConvertSelection
    25: sendEvent,
    26: grab('pointer', true, 4),
    27: grab('pointer', false),
    31: grab('keyboard', true, 4),
    32: grab('keyboard', false),
    33: (request) => keyGrab(windowAt(request, 4), request.readUInt8(10), request.readUInt16LE(8)),
    36: grab('server', true),
    37: grab('server', false),
    41: on('reach', 8), // WarpPointer
    42: on('meddle', 4), // SetInputFocus
    44: () => ({ kind: 'poll' }), // QueryKeymap
    62: on('reach', 4), // CopyArea
    63: on('reach', 4), // CopyPlane
    73: on('reach', 4), // GetImage
    100: on('meddle'), // ChangeKeyboardMapping
    113: on('meddle', 4), // KillClient
    116: on('meddle'), // SetPointerMapping
    118: on('meddle'), // SetModifierMapping
  },
  XTEST: { 2: on('reach') }, // FakeInput
  XInputExtension: {
    6: selectDeviceEvents,
    13: (request) => listening('device grab', windowAt(request, 4), true),
    30: () => ({ kind: 'poll' }), // QueryDeviceState
    31: on('reach', 4), // SendExtensionEvent
    37: on('meddle'), // ChangeDeviceProperty
    41: on('reach', 8), // XIWarpPointer
    43: on('reach'), // XIChangeHierarchy
    46: selectXi2Events,
    49: on('meddle', 4), // XISetFocus
    51: deviceGrab(true, 16, 4),
    52: deviceGrab(false, 8),
    54: (request) =>
      request.readUInt8(26) === XI2_GRAB_OF_KEY // XIPassiveGrabDevice
        ? keyGrab(windowAt(request, 8), request.readUInt32LE(16), request.readUInt32LE(request.length - 4))
        : undefined,
    57: on('meddle'), // XIChangeProperty
  },
  XKEYBOARD: {
    5: on('meddle'), // LatchLockState
    9: on('meddle'), // SetMap
    23: (request) => (request.readUInt8(10) ? { kind: 'meddle', window: DESKTOP } : undefined), // GetKbdByName, to load
  },
  'MIT-SHM': {
    4: on('reach', 4), // GetImage
    7: () => ({ kind: 'descriptor' }), // CreateSegment
  },
  RECORD: {
    1: () => listening('record', DESKTOP, true), // CreateContext
    7: () => listening('record', DESKTOP, false), // FreeContext
  },
  RENDER: { 4: on('reach', 8) }, // CreatePicture
  Composite: { 6: on('reach', 4) }, // NameWindowPixmap
};

const FIRST_EXTENSION_OPCODE = 128;

function readerOf([major = 0, minor = 0]: Buffer, numbering: Numbering): Reader | undefined {
  if (major < FIRST_EXTENSION_OPCODE) return READERS.core[major];
  const extension = EXTENSIONS.find((name) => numbering[name].majorOpcode === major);
  return extension && READERS[extension][minor];
}

/** Undefined for a harmless request, and for one so short that the server will refuse it. */
export function effectOf(request: Buffer, numbering: Numbering): RequestEffect | undefined {
  try {
    return readerOf(request, numbering)?.(fieldsOf(request), numbering);
  } catch {
    return undefined;
  }
}

/** Core requests that applications send all the time. They only `meddle`, `show`, `copy` or `paste`. */
const UNRECORDED = [4, 7, 8, 10, 12, 20, 22, 24, 42];

/** The requests to record: those that distinguish a tool from an application. */
export function tellingRequests(numbering: Numbering): { major: number; minor?: number }[] {
  const opcodes = (name: Extension | 'core') => Object.keys(READERS[name]).map(Number);
  const present = EXTENSIONS.filter((name) => numbering[name].majorOpcode > 0);
  return [
    ...opcodes('core').flatMap((major) => (UNRECORDED.includes(major) ? [] : [{ major }])),
    ...present.flatMap((name) => opcodes(name).map((minor) => ({ major: numbering[name].majorOpcode, minor }))),
  ];
}
