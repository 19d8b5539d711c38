import type { Point } from '../../wire/input.js';
import type { Guard } from '../gate.js';
import type { EventType, Source } from './sources.js';

/** A keyboard and a pointer. Nothing is pressed or moved without asking the guard; a release is always allowed. */
export class Devices {
  /** When the last event was sent, by `performance.now()`. */
  lastEventAt = 0;
  #source: Source;
  readonly #keysDown = new Set<number>();
  readonly #buttonsDown = new Set<number>();

  constructor(source: Source) {
    this.#source = source;
  }

  /** Switches the source. Held keys and buttons are released first, on the devices where they were pressed. */
  use(source: Source): void {
    this.releaseAll();
    this.#source = source;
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

  #send(type: EventType, detail: number, at?: Point): void {
    this.lastEventAt = performance.now();
    this.#source(type, detail, at);
  }
}
