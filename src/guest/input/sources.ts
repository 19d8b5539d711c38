/**
 * Xvfb has two pairs of input devices. Every automation tool drives the XTEST pair, and so does the guest for a Bot.
 * For a person, the guest drives the server's own pair, and grabs the XTEST pair to swallow its events.
 */
import { ComputerError } from '../../protocol/errors.js';
import type { Point } from '../../wire/input.js';
import type { XConnection } from '../x/connection.js';
import { blankRequest } from '../x/requests.js';
import { MouseButtons } from './mouse-buttons.js';

export type EventType = `${'Key' | 'Button'}${'Press' | 'Release'}` | 'MotionNotify';

/** Sends one event. `detail` is a keycode or a button. */
export type Source = (type: EventType, detail: number, at?: Point) => void;

const ALL_DEVICES = 0;
const FAKE_INPUT = 2;
const [QUERY_DEVICE_STATE, XI_GRAB_DEVICE, XI_UNGRAB_DEVICE] = [30, 51, 52];
const ASYNCHRONOUS = 1;

/** The release event for each class of device state. A state has one bit per key or button, from its fifth byte on. */
const RELEASES: EventType[] = ['KeyRelease', 'ButtonRelease'];
const FIRST_STATE_OFFSET = 24;

/** Counted from the extension's first event. */
const DEVICE_EVENTS = { Valuator: 0, KeyPress: 1, KeyRelease: 2, ButtonPress: 3, ButtonRelease: 4, MotionNotify: 5 };
const EVENT_WORDS = 8;

export function xtestSource(x: XConnection): Source {
  const { xtest } = x.extensions;
  return (type, detail, at = { x: 0, y: 0 }) => xtest.FakeInput(xtest[type], detail, 0, x.root, at.x, at.y);
}

export interface Reservation {
  source: Source;
  /** Makes the XTEST pair work again. */
  end(): Promise<void>;
}

/** Once this resolves, no input that any client sends through the XTEST pair takes effect. */
export async function reserveInput(x: XConnection): Promise<Reservation> {
  const { xinput } = x.extensions;
  const devices = await x.ask<{ deviceId: number; name: string }[]>((done) => xinput.XIQueryDevice(ALL_DEVICES, done));
  const idOf = (wanted: string) => {
    const device = devices.find(({ name }) => name === wanted);
    if (device) return device.deviceId;
    throw new ComputerError('capability-unavailable', `The X server has no device named "${wanted}".`);
  };
  const source = deviceSource(x, idOf('Xvfb keyboard'), idOf('Xvfb mouse'));
  const grabbed = devices.filter(({ name }) => name.includes('XTEST')).map(({ deviceId }) => deviceId);
  const releaseAll = () => Promise.all(grabbed.map((device) => release(x, device)));
  const end = () =>
    x.exclusively(async () => {
      await releaseAll();
      for (const device of grabbed) ungrab(x, device);
      await x.sync();
    });
  await releaseAll();
  if ((await Promise.all(grabbed.map((device) => grab(x, device)))).every(Boolean)) return { source, end };
  await end();
  throw new ComputerError('conflict', "Another program has grabbed the desktop's input devices.");
}

/** Releases all that is down on the device. A key that a tool left down would repeat, or modify other keys. */
async function release(x: XConnection, device: number): Promise<void> {
  const request = blankRequest(x.extensions.xinput.majorOpcode, QUERY_DEVICE_STATE, 2);
  request[4] = device;
  const state = (await x.ask<Buffer>((done) => x.send(request, done))).subarray(FIRST_STATE_OFFSET);
  const type = RELEASES[state.readUInt8(0)];
  for (let detail = 1; type && detail < 256; detail++)
    if (state.readUInt8(4 + (detail >> 3)) & (1 << (detail & 7))) xtestSource(x)(type, detail);
}

async function grab(x: XConnection, device: number): Promise<boolean> {
  const request = blankRequest(x.extensions.xinput.majorOpcode, XI_GRAB_DEVICE, 6);
  request.writeUInt32LE(x.root, 4);
  request.set([device, 0, ASYNCHRONOUS, ASYNCHRONOUS], 16);
  const [status] = await x.ask<Buffer>((done) => x.send(request, done));
  return status === 0;
}

function ungrab(x: XConnection, device: number): void {
  const request = blankRequest(x.extensions.xinput.majorOpcode, XI_UNGRAB_DEVICE, 3);
  request.writeUInt16LE(device, 8);
  x.send(request);
}

function deviceSource(x: XConnection, keyboard: number, mouse: number): Source {
  const { xtest, xinput } = x.extensions;
  const buttons = new MouseButtons(x, mouse);
  return (type, asked, at) => {
    const detail = type.startsWith('Button') ? buttons.physical(asked, type === 'ButtonPress') : asked;
    const device = type.startsWith('Key') ? keyboard : mouse;
    const request = blankRequest(xtest.majorOpcode, FAKE_INPUT, 1 + EVENT_WORDS * (at ? 2 : 1));
    request.set([xinput.firstEvent + DEVICE_EVENTS[type], detail], 4);
    request[35] = device;
    if (at) {
      // The position goes in a second event, as the values of two axes.
      request.set([xinput.firstEvent + DEVICE_EVENTS.Valuator, device], 36);
      request[42] = 2;
      request.writeInt32LE(at.x, 44);
      request.writeInt32LE(at.y, 48);
    }
    x.send(request);
  };
}
