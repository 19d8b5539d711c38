import type { XConnection } from '../x/connection.js';
import { blankRequest } from '../x/requests.js';

const SET_DEVICE_BUTTON_MAPPING = 29;

/** The middle button is remapped first, as it is the least used. */
const ORDER_OF_BORROWING = [2, 3, 1];

/** Xvfb's own mouse has only three buttons. To send a wheel or a side button, a button that is not down is remapped. */
export class MouseButtons {
  readonly #x: XConnection;
  readonly #device: number;
  /** What each button means. Unknown until it has been set, since an earlier takeover may have changed it. */
  #meanings?: number[];
  readonly #down = new Set<number>();

  constructor(x: XConnection, device: number) {
    this.#x = x;
    this.#device = device;
  }

  /** The button to press or release for this meaning. */
  physical(meaning: number, isPress: boolean): number {
    const meanings = this.#meanings ?? this.#set([1, 2, 3]);
    const button = meanings.indexOf(meaning) + 1 || (ORDER_OF_BORROWING.find((one) => !this.#down.has(one)) ?? 0);
    if (button > 0 && meanings[button - 1] !== meaning) this.#set(meanings.with(button - 1, meaning));
    if (isPress) this.#down.add(button);
    else this.#down.delete(button);
    return button;
  }

  #set(meanings: number[]): number[] {
    const request = blankRequest(this.#x.extensions.xinput.majorOpcode, SET_DEVICE_BUTTON_MAPPING, 3);
    request.set([this.#device, meanings.length, 0, 0, ...meanings], 4);
    this.#x.send(request, () => true);
    this.#meanings = meanings;
    return meanings;
  }
}
