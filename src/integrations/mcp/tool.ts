/** How an MCP tool is declared from the method table. */
import type { CallToolResult, ToolAnnotations } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { type MethodName, methods } from '../../protocol/methods.js';
import { parseRequest } from '../../protocol/validation.js';
import type { ModelSession } from '../model-session.js';
import { base64Of } from '../text.js';
import type { Wording } from './portable-schema.js';

export interface Answer {
  /** For a program, and as JSON for the model unless there is a `text`. */
  fields?: object;
  text?: string;
  image?: { bytes: Uint8Array; mediaType: string };
}

/** Some clients give their model only the structured content where there is any, so a picture comes without. */
export function resultOf({ fields, text = JSON.stringify(fields), image }: Answer): CallToolResult {
  const words = { type: 'text' as const, text };
  if (image) return { content: [{ type: 'image', mimeType: image.mediaType, data: base64Of(image.bytes) }, words] };
  return { content: [words], ...(fields && { structuredContent: JSON.parse(JSON.stringify(fields)) }) };
}

export interface Listed {
  description: string;
  annotations: ToolAnnotations;
  input: z.ZodObject;
  wording?: Wording;
}

export interface Tool extends Listed {
  run(input: unknown, modelSession: ModelSession, signal: AbortSignal): Promise<Answer>;
}

/** Some providers make a model write every field, with null for those that it does not mean. */
export function withoutNulls(given: unknown, depth = 0): unknown {
  if (typeof given !== 'object' || given === null || depth > 4) return given;
  if (Array.isArray(given)) return given.map((item) => withoutNulls(item, depth + 1));
  const entries = Object.entries(given).filter(([, value]) => value !== null);
  return Object.fromEntries(entries.map(([key, value]) => [key, withoutNulls(value, depth + 1)]));
}

export function tool<Input extends z.ZodRawShape>(
  definition: Omit<Listed, 'input'> & {
    input: Input;
    run(input: z.output<z.ZodObject<Input>>, modelSession: ModelSession, signal: AbortSignal): Promise<Answer>;
  },
): Tool {
  const input = z.strictObject(definition.input);
  return {
    ...definition,
    input,
    async run(given, modelSession, signal) {
      const parsed = parseRequest(input, withoutNulls(given));
      if ('screenId' in parsed && typeof parsed.screenId === 'string') modelSession.lastSeen.readUpTo(parsed.screenId);
      return definition.run(parsed, modelSession, signal);
    },
  };
}

/**
 * MCP does not say where a model's turn ends. So an action proves that the model has read a screenshot or snapshot by
 * quoting its `screenId`.
 */
export const QUOTING = { screenId: z.string().max(64).optional().describe('The latest that you were given.') };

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
export async function callWithOwn(
  name: MethodName,
  given: object,
  modelSession: ModelSession,
  signal: AbortSignal,
): Promise<{ fields: object }> {
  const own = Object.entries(given).filter(([key]) => key in methods[name].params.shape);
  return { fields: await modelSession.call(name, Object.fromEntries(own), signal) };
}

/** Some of a result's fields. */
export function picked<Given extends object, Key extends keyof Given>(given: Given, ...keys: Key[]): Pick<Given, Key> {
  return fields({ shape: given as Given & z.ZodRawShape }, ...keys);
}
