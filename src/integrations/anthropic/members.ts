/** Claude's 17 computer actions. The toolset and the single `computer` tool use the same names and fields for them. */
import type { BetaComputerMemberName } from '@anthropic-ai/sdk/resources/beta';
import * as z from 'zod';
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { ActionInput } from '../../protocol/methods/input.js';
import type { Capture } from '../../protocol/methods/screen.js';
import { parseRequest } from '../../protocol/validation.js';
import type { ModelSession } from '../model-session.js';
import type { Point } from '../viewport.js';

export interface Turn {
  modelSession: ModelSession;
  signal?: AbortSignal;
  /** Whether an action is answered with a screenshot. */
  look: boolean;
}

export type Member = (turn: Turn, input: unknown) => Promise<Capture | Point | undefined>;

function member<Shape extends z.ZodRawShape>(
  shape: Shape,
  run: (input: z.output<z.ZodObject<Shape>>, turn: Turn) => ReturnType<Member>,
): Member {
  const schema = z.object(shape);
  return async (turn, input) => run(parseRequest(schema, input), turn);
}

async function act({ modelSession, ...options }: Turn, action: ActionInput): Promise<Capture | undefined> {
  return (await modelSession.act([action], options)).capture;
}

const point = z.tuple([z.number(), z.number()], 'write [x, y]').transform(([x, y]) => ({ x, y }));
const keys = z.string().nullish();
const seconds = (most: number) => z.number().min(0).max(most);

/**
 * Without a coordinate, the action happens at the pointer. The single `computer` tool may give the held keys as `key`.
 */
const placed = { coordinate: point.nullish(), text: keys, key: keys };

function modifiersOf({ text, key }: { text?: string | null; key?: string | null }): string[] {
  return (text || key || '').split('+').flatMap((name) => name.trim() || []);
}

async function placeOf(input: z.output<z.ZodObject<typeof placed>>, { modelSession, signal }: Turn) {
  return { ...(input.coordinate ?? (await modelSession.pointer(signal))), modifiers: modifiersOf(input) };
}

const click = (button: 'left' | 'middle' | 'right', count = 1) =>
  member(placed, async (input, turn) => act(turn, { type: 'click', ...(await placeOf(input, turn)), button, count }));

const corners = z
  .tuple([z.int(), z.int(), z.int(), z.int()], 'write [x0, y0, x1, y1]')
  .transform(([x, y, right, bottom]) => ({ x, y, width: right - x, height: bottom - y }))
  .refine(({ width, height }) => width > 0 && height > 0, 'give the top left corner, and then the bottom right one');

export const members: Record<BetaComputerMemberName, Member> = {
  screenshot: member({}, (_, { modelSession, signal }) => modelSession.look(signal)),
  zoom: member({ region: corners }, ({ region }, { modelSession, signal }) => modelSession.zoom(region, signal)),
  cursor_position: member({}, (_, { modelSession, signal }) => modelSession.pointer(signal)),
  wait: member({ duration: seconds(300) }, async ({ duration }, { modelSession, signal, look }) => {
    await delay(duration * SECOND_MS, signal);
    return look ? modelSession.look(signal) : undefined;
  }),

  type: member({ text: z.string() }, ({ text }, turn) => act(turn, { type: 'type', text })),
  key: member({ text: z.string(), repeat: z.int().nullish() }, ({ text, repeat }, turn) =>
    act(turn, { type: 'key', keys: text, repeat: repeat ?? 1 }),
  ),
  hold_key: member({ text: z.string(), duration: seconds(60) }, ({ text, duration }, turn) =>
    act(turn, { type: 'key', keys: text, holdMs: Math.round(duration * SECOND_MS) }),
  ),

  mouse_move: member({ coordinate: point }, ({ coordinate }, turn) => act(turn, { type: 'move', ...coordinate })),
  left_mouse_down: member({}, (_, turn) => act(turn, { type: 'mouseDown' })),
  left_mouse_up: member({}, (_, turn) => act(turn, { type: 'mouseUp' })),
  left_click: click('left'),
  middle_click: click('middle'),
  right_click: click('right'),
  double_click: click('left', 2),
  triple_click: click('left', 3),
  left_click_drag: member({ ...placed, start_coordinate: point.nullish(), coordinate: point }, async (input, turn) => {
    const { modifiers, ...start } = await placeOf({ ...input, coordinate: input.start_coordinate }, turn);
    return act(turn, { type: 'drag', path: [start, input.coordinate], modifiers });
  }),
  scroll: member(
    { ...placed, scroll_direction: z.enum(['up', 'down', 'left', 'right']), scroll_amount: z.int().min(0).max(1000) },
    async (input, turn) => {
      const { scroll_direction: direction, scroll_amount: amount } = input;
      const notches = { up: { dy: -amount }, down: { dy: amount }, left: { dx: -amount }, right: { dx: amount } };
      return act(turn, { type: 'scroll', ...(await placeOf(input, turn)), ...notches[direction] });
    },
  ),
};
