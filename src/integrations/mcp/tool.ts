/** How an MCP tool is declared from the method table. */
import type { ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import type { Capture } from '../../protocol/methods/screen.js';
import { type MethodName, methods } from '../../protocol/methods.js';
import { parseRequest } from '../../protocol/validation.js';
import type { ModelSession } from '../model-session.js';

export interface Tool {
  title: string;
  description: string;
  annotations: ToolAnnotations;
  input: z.ZodObject;
  /** What the answer holds besides its image. Any other field is dropped. */
  output: z.ZodObject;
  run(input: unknown, modelSession: ModelSession, signal: AbortSignal): Promise<object & { image?: Capture }>;
}

export function tool<Input extends z.ZodRawShape>(
  definition: Pick<Tool, 'title' | 'description' | 'annotations'> & {
    input: Input;
    output: z.ZodRawShape;
    run(input: z.output<z.ZodObject<Input>>, modelSession: ModelSession, signal: AbortSignal): Promise<object>;
  },
): Tool {
  const input = z.strictObject(definition.input);
  return {
    ...definition,
    input,
    output: z.object(definition.output),
    async run(given, modelSession, signal) {
      const parsed = parseRequest(input, given);
      if ('screenId' in parsed && typeof parsed.screenId === 'string') modelSession.lastSeen.readUpTo(parsed.screenId);
      return definition.run(parsed, modelSession, signal);
    },
  };
}

/**
 * MCP does not say where a model's turn ends. So an action proves that the model has read a screenshot or snapshot by
 * quoting its `screenId`.
 */
export const QUOTING = {
  screenId: z
    .string()
    .max(64)
    .optional()
    .describe('That of your latest screenshot or snapshot. Always pass it, to show that you have read that.'),
};

export const QUOTED = { screenId: z.string().describe('Pass it with your next action.') };

export const READS = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false };

/** Annotations for a tool that changes something, but only by adding to it. */
export const ADDS = { ...READS, readOnlyHint: false, idempotentHint: false };

/** Annotations for a tool that can do whatever the Computer's user can, on the internet too. */
export const ACTS = { ...ADDS, destructiveHint: true, openWorldHint: true };

/** Some fields of a method's parameters or result. */
export function fields<Shape extends z.ZodRawShape, Key extends keyof Shape>(
  { shape }: { shape: Shape },
  ...keys: Key[]
): Pick<Shape, Key> {
  return Object.fromEntries(keys.map((key) => [key, shape[key]])) as Pick<Shape, Key>;
}

/**
 * Makes every field optional, for a tool that covers several methods with different fields. A union would be more
 * exact, but model APIs refuse one at the top level of a tool's schema.
 */
export function optionally<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.object(shape).partial().shape;
}

/** Calls a method with only those of the given fields that it declares. The daemon reports any that are missing. */
export function callWithOwn(
  name: MethodName,
  given: object,
  modelSession: ModelSession,
  signal: AbortSignal,
): Promise<object> {
  const own = Object.entries(given).filter(([key]) => key in methods[name].params.shape);
  return modelSession.call(name, Object.fromEntries(own), signal);
}
