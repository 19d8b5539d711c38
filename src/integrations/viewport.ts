/** The one place where the display's pixels become a model's, and back. */
import * as z from 'zod';
import { ComputerError } from '../protocol/errors.js';
import type { Rectangle, Size } from '../protocol/fields.js';
import { DISPLAY_WIDTH_MAX } from '../protocol/limits.js';
import type { ActionInput } from '../protocol/methods/input.js';
import { atWidth, widthInside } from '../protocol/sizes.js';

/** The strictest vendor limit is 1,568 pixels a side and 1.15 megapixels. Past a limit, an API refuses or rescales. */
export const DEFAULT_MAX_SIZE: Size = { width: 1280, height: 800 };

const edge = z.int().min(100).max(DISPLAY_WIDTH_MAX);
export const maxSize = z.strictObject({ width: edge, height: edge });

/** `maxSize` as it is written in a flag or a query string, such as `1280x800`. */
export const maxSizeText = z
  .string()
  .regex(/^\d+x\d+$/, 'write a width and a height, such as 1280x800')
  .transform((text) => {
    const [width = 0, height = 0] = text.split('x').map(Number);
    return { width, height };
  })
  .pipe(maxSize);

export interface Point {
  x: number;
  y: number;
}

/** A screen as a model is shown it. */
export class Viewport {
  readonly screen: Size;
  /** The size of a screenshot. */
  readonly size: Size;
  readonly #limit: Size;

  constructor(screen: Size, limit: Size) {
    this.screen = screen;
    this.#limit = limit;
    this.size = atWidth(screen, Math.min(screen.width, widthInside(screen, this.boxFor(screen))));
  }

  /** The size limit, with width and height swapped if needed to match the image's orientation. */
  boxFor(image: Size): Size {
    const { width, height } = this.#limit;
    return image.width < image.height === width < height ? this.#limit : { width: height, height: width };
  }

  pointToModel(point: Point): Point {
    return scale(point, this.screen, this.size);
  }

  actionToDisplay(action: ActionInput): ActionInput {
    if ('x' in action) return { ...action, ...this.#pointToDisplay(action) };
    if ('path' in action) return { ...action, path: action.path.map((point) => this.#pointToDisplay(point)) };
    return action;
  }

  regionToDisplay({ x, y, width, height }: Rectangle): Rectangle {
    const { screen, size } = this;
    if (x < 0 || y < 0 || x + width > size.width || y + height > size.height)
      throw this.#outside(`The region from (${x}, ${y}) to (${x + width}, ${y + height})`);
    const from = scale({ x, y }, size, screen);
    const right = Math.ceil(((x + width) * screen.width) / size.width);
    const bottom = Math.ceil(((y + height) * screen.height) / size.height);
    return { ...from, width: right - from.x, height: bottom - from.y };
  }

  #pointToDisplay({ x, y }: Point): Point {
    if (x < 0 || y < 0 || x >= this.size.width || y >= this.size.height) throw this.#outside(`(${x}, ${y})`);
    return scale({ x, y }, this.size, this.screen);
  }

  #outside(what: string): ComputerError {
    const { width, height } = this.size;
    return new ComputerError('invalid-request', `${what} is not inside the ${width}x${height} screenshot.`);
  }
}

function scale({ x, y }: Point, from: Size, to: Size): Point {
  return {
    x: Math.min(to.width - 1, Math.round((x * to.width) / from.width)),
    y: Math.min(to.height - 1, Math.round((y * to.height) / from.height)),
  };
}
