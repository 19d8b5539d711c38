import type { Point } from '../../wire/input.js';
import type { Guard } from '../gate.js';
import type { XConnection } from '../x/connection.js';

/** The XTEST keyboard and pointer. Nothing is pressed or moved without asking the guard; a release is always allowed. */
export class Devices {
  /** When the last event was sent, by `performance.now()`. */
  lastEventAt = 0;
  readonly #x: XConnection;
  readonly #keysDown = new Set<number>();
  readonly #buttonsDown = new Set<number>();

  constructor(x: XConnection) {
    this.#x = x;
  }

  move(to: Point, guard: Guard): void {
    guard();
    this.#send('MotionNotify', 0, to);
  }

  pressKey(keycode: number, guard: Guard): void {
    guard();
    this.#keysDown.add(keycode);
    this.#send('KeyPress', keycode);
  }

  releaseKey(keycode: number): void {
    if (this.#keysDown.delete(keycode)) this.#send('KeyRelease', keycode);
  }

  pressButton(button: number, guard: Guard): void {
    guard();
    this.#buttonsDown.add(button);
    this.#send('ButtonPress', button);
  }

  releaseButton(button: number): void {
    if (this.#buttonsDown.delete(button)) this.#send('ButtonRelease', button);
  }

  releaseAll(): void {
    for (const button of this.#buttonsDown) this.releaseButton(button);
    for (const keycode of [...this.#keysDown].reverse()) this.releaseKey(keycode);
  }

  #send(type: `${'Key' | 'Button'}${'Press' | 'Release'}` | 'MotionNotify', detail: number, at = { x: 0, y: 0 }): void {
    const { xtest } = this.#x.extensions;
    this.lastEventAt = performance.now();
    xtest.FakeInput(xtest[type], detail, 0, this.#x.root, at.x, at.y);
  }
}
