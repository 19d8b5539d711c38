import * as z from 'zod';

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** The JSON Schema for a schema of the method table, as used on JSON-only transports, where bytes are base64. */
export function jsonSchemaOf(schema: z.ZodType, io: 'input' | 'output'): JsonSchema {
  const { $schema: _, ...plain } = z.toJSONSchema(schema, {
    io,
    unrepresentable: 'any',
    override: ({ jsonSchema }) => tidy(jsonSchema, io),
  });
  return plain;
}

function tidy(schema: JsonSchema, io: 'input' | 'output'): void {
  if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
  if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
  if (schema.format) delete schema.pattern;
  // A later version of the daemon may answer with more fields.
  if (io === 'output' && schema.additionalProperties === false) delete schema.additionalProperties;
  if (schema.bytes) Object.assign(schema, { type: 'string', contentEncoding: 'base64' });
  if (schema.orBoolean) schema.type = ['boolean', 'object'];
  delete schema.bytes;
  delete schema.orBoolean;
}
