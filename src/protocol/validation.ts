import * as z from 'zod';
import { ComputerError } from './errors.js';

const ISSUES_SHOWN_MAX = 5;

/** Parses `input`, or lists what is wrong with it, one line for each field. */
export function check<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
): { value: z.output<Schema>; problems?: undefined } | { problems: string[] } {
  const parsed = schema.safeParse(input, { error: plainWords });
  if (parsed.success) return { value: parsed.data };
  const lines = parsed.error.issues.flatMap((issue) => {
    const paths = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...issue.path, key]) : [issue.path];
    const message = issue.code === 'invalid_key' ? (issue.issues[0]?.message ?? issue.message) : issue.message;
    return paths.map((path) => (path.length > 0 ? `${z.core.toDotPath(path).slice(0, 200)}: ${message}` : message));
  });
  return { problems: lines.slice(0, ISSUES_SHOWN_MAX) };
}

/** Parses a caller's input, or throws `invalid-request` naming the fields. */
export function parseRequest<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const checked = check(schema, input);
  if (checked.problems) throw new ComputerError('invalid-request', checked.problems.join('; '));
  return checked.value;
}

function plainWords(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_type' && issue.input === undefined) return 'is required';
  if (issue.code === 'unrecognized_keys' && issue.inst instanceof z.ZodObject) {
    return `is not known here; use one of ${Object.keys(issue.inst.shape).join(', ')}`;
  }
  return undefined;
}
