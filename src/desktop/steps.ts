import { invalidField, messageOf } from '../protocol/errors.js';
import type { Size } from '../protocol/fields.js';
import type { Action } from '../protocol/methods/input.js';
import type { Point, Step } from '../wire/input.js';
import { keysymOfName, keysymsOfChord, keysymsOfText } from '../wire/keysyms.js';

const BUTTONS = { left: 1, middle: 2, right: 3, back: 8, forward: 9 };
const WHEEL = { up: 4, down: 5, left: 6, right: 7 };

/** Checks a whole batch and resolves its names, so that a mistake in the last action keeps the first from running. */
export function stepsOf(actions: Action[], screen: Size): Step[] {
  return actions.map((action, index) => stepOf(action, `actions[${index}]`, screen));
}

function stepOf(action: Action, field: string, screen: Size): Step {
  const read = <T>(name: string, resolve: () => T): T => {
    try {
      return resolve();
    } catch (error) {
      throw invalidField(`${field}.${name}`, messageOf(error));
    }
  };
  const onScreen = ({ x, y }: Point, where = field): Point => {
    if (x >= 0 && y >= 0 && x < screen.width && y < screen.height) return { x, y };
    throw invalidField(where, `(${x}, ${y}) is off the ${screen.width}x${screen.height} screen`);
  };
  const hold = 'modifiers' in action ? read('modifiers', () => action.modifiers.map(keysymOfName)) : [];
  const times = (count: number, button: number) => Array<number>(Math.abs(count)).fill(button);

  switch (action.type) {
    case 'move':
      return { type: 'click', at: onScreen(action), buttons: [], hold };
    case 'click':
      return { type: 'click', at: onScreen(action), buttons: times(action.count, BUTTONS[action.button]), hold };
    case 'scroll': {
      const vertical = times(action.dy, action.dy < 0 ? WHEEL.up : WHEEL.down);
      const horizontal = times(action.dx, action.dx < 0 ? WHEEL.left : WHEEL.right);
      return { type: 'click', at: onScreen(action), buttons: [...vertical, ...horizontal], hold };
    }
    case 'mouseDown':
    case 'mouseUp':
      return { type: 'button', button: BUTTONS[action.button], down: action.type === 'mouseDown' };
    case 'drag': {
      const path = action.path.map((point, index) => onScreen(point, `${field}.path[${index}]`));
      return { type: 'drag', path, button: BUTTONS[action.button], hold };
    }
    case 'type':
      return { type: 'type', keysyms: read('text', () => keysymsOfText(action.text)) };
    case 'key':
      return { ...action, type: 'chord', keysyms: read('keys', () => keysymsOfChord(action.keys)) };
    case 'keyDown':
    case 'keyUp':
      return { type: 'key', keysym: read('key', () => keysymOfName(action.key)), down: action.type === 'keyDown' };
    case 'wait':
      return action;
  }
}
