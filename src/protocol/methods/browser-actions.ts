import * as z from 'zod';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { namesElement } from '../elements.js';
import { argument, rectangle, text } from '../fields.js';
import { PAGE_CHARACTERS_MAX } from '../limits.js';
import { elementFields, searchFields, words } from './snapshots.js';

const tabId = z.string().max(64).describe('From `tabs` in any answer.');
const pageText = text.max(PAGE_CHARACTERS_MAX);
const offset = z.int().min(0).default(0).describe('How many characters to skip.');
const side = z.int().min(16).max(16_384).optional();

export const waitMs = z
  .int()
  .min(0)
  .max(5 * MINUTE_MS);

const url = text
  .max(2 ** 21)
  .refine(
    (given) => URL.canParse(given) && /^(https?|file|about|data):$/.test(new URL(given).protocol),
    'write a whole http, https, file, about or data URL, such as https://example.com',
  );

const element = { ...elementFields, label: words.optional().describe("A field's label, or else its placeholder.") };
export type ElementQuery = z.output<z.ZodObject<typeof element>>;

const coordinate = z.number().min(0).max(100_000).optional().describe("In the viewport, in the page's pixels.");
const point = z.strictObject({ x: coordinate.unwrap(), y: coordinate.unwrap() });
const spot = { ...element, x: coordinate, y: coordinate };
export type Spot = z.output<z.ZodObject<typeof spot>>;

const button = z.enum(['left', 'middle', 'right']).default('left');
const modifiers = z.array(z.string().max(64)).max(4).default([]).describe('Keys to hold meanwhile, such as `shift`.');

function action<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  return z.strictObject({ type: z.literal(type), ...shape });
}

function faultOf(given: Partial<Spot>, isNeeded: boolean): string | undefined {
  if ((given.x === undefined) !== (given.y === undefined)) return 'give both x and y';
  const ways = [given.ref, given.role ?? given.name, given.label, given.x].filter((way) => way !== undefined).length;
  if (ways > 1 || (ways === 0 && isNeeded)) return 'name the element by one of ref, role and name, and label';
}

const NEED_ELEMENT = ['click', 'hover', 'fill', 'select', 'check', 'drag'];

export const browserAction = z
  .discriminatedUnion('type', [
    action('snapshot', { ...element, ...searchFields }),
    action('navigate', { url }),
    action('back', {}),
    action('forward', {}),
    action('reload', {}),
    action('click', { ...spot, button, count: z.int().min(1).max(3).default(1), modifiers }),
    action('hover', spot),
    action('drag', {
      ...spot,
      to: z.strictObject(spot).optional(),
      dx: z.int().default(0),
      dy: z.int().default(0).describe('In pixels.'),
      via: z.array(point).max(100).default([]).describe('Points on the way.'),
      modifiers,
    }),
    action('mouse', { ...spot, button, down: z.boolean().describe('Press the button, or release it.') }),
    action('scroll', { ...spot, dx: z.int().default(0), dy: z.int().default(0).describe('In pixels.') }),
    action('fill', { ...element, text: pageText }),
    action('type', { ...element, text: text.max(10_000) }),
    action('check', { ...element, checked: z.boolean().default(true) }),
    action('select', { ...element, options: z.array(text.max(2000)).max(1000).describe('Labels or values.') }),
    action('upload', {
      ...element,
      paths: z
        .array(argument.min(1))
        .min(1)
        .max(100)
        .describe("On the Computer, absolute or relative to the Bot's directory."),
    }),
    action('press', {
      ...element,
      key: text.min(1).max(100).describe('Such as `Enter` or `ctrl+a`.'),
      count: z.int().min(1).max(100).default(1),
      holdMs: waitMs.max(30 * SECOND_MS).default(0),
    }),
    action('text', { ...element, offset }),
    action('console', {}),
    action('requests', { all: z.boolean().default(false).describe('Also those that succeeded.') }),
    action('evaluate', { ...element, script: pageText.min(1) }),
    action('screenshot', {
      ...element,
      fullPage: z.boolean().default(false),
      region: rectangle.optional().describe('Of the viewport.'),
      maxWidth: side,
      maxHeight: side,
    }),
    action('pdf', {}),
    action('wait', { milliseconds: waitMs.optional(), text: words.optional().describe('Wait until this is visible.') }),
    action('dialog', {
      accept: z.boolean().optional(),
      text: pageText.optional().describe('For a prompt.'),
      username: text.max(2000).optional(),
      password: text.max(2000).optional(),
      button: words.optional().describe('One of the `buttons` in `blockedBy`.'),
    }),
    action('newTab', { url: url.optional() }),
    action('selectTab', { tabId }),
    action('closeTab', { tabId: tabId.optional() }),
  ])
  .superRefine((given, context) => {
    const refuse = (message: string | undefined, ...path: string[]) =>
      message && context.addIssue({ code: 'custom', message, path });
    if (given.type === 'wait' && (given.milliseconds === undefined) === (given.text === undefined))
      refuse('give one of milliseconds and text');
    if (given.type === 'screenshot' && [given.fullPage, given.region, namesElement(given)].filter(Boolean).length > 1)
      refuse('give only one of fullPage, region and an element');
    if (given.type === 'drag' && Boolean(given.to) === Boolean(given.dx || given.dy))
      refuse('give either to, or dx and dy');
    if (given.type === 'drag' && given.to) refuse(faultOf(given.to, true), 'to');
    if (given.type === 'dialog' && (given.accept ?? given.button) === undefined) refuse('is required', 'accept');
    if ('exact' in given) refuse(faultOf(given, NEED_ELEMENT.includes(given.type)));
  });
export type BrowserAction = z.output<typeof browserAction>;
export type BrowserActionInput = z.input<typeof browserAction>;
export type ActionOf<Type extends BrowserAction['type']> = Extract<BrowserAction, { type: Type }>;
