// Renders docs/protocol.md from the method table.

import { z } from 'zod';
import { changes } from '../../src/protocol/changes.js';
import { errorCodes } from '../../src/protocol/errors.js';
import { anyCall } from '../../src/protocol/fields.js';
import { wakesComputer } from '../../src/protocol/method.js';
import { methods } from '../../src/protocol/methods.js';
import { scopes } from '../../src/protocol/scopes.js';

const code = (text) => `\`${text}\``;
const table = (head, rows) => [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
const jsonSchema = (schema, io) => z.toJSONSchema(schema, { io, unrepresentable: 'any' });
const variantsOf = (schema) => schema.oneOf ?? schema.anyOf;
const isStated = (bound) => bound !== undefined && Math.abs(bound) < Number.MAX_SAFE_INTEGER;

function typeOf(schema) {
  if (schema.bytes) return 'bytes';
  if ('const' in schema) return code(schema.const);
  if (schema.enum) return schema.enum.map(code).join(', ');
  if (variantsOf(schema)) return [...new Set(variantsOf(schema).map(typeOf))].join(' or ');
  if (schema.type === 'array')
    return `array of ${typeOf(schema.items)}${schema.maxItems ? `, up to ${schema.maxItems}` : ''}`;
  if (schema.format === 'date-time') return 'ISO 8601 time';
  if (schema.maxLength) return `string, up to ${schema.maxLength}`;
  if (isStated(schema.maximum)) return `${schema.type}, ${schema.minimum} to ${schema.maximum}`;
  return isStated(schema.minimum) ? `${schema.type}, from ${schema.minimum}` : [schema.type].flat().join(' or ');
}

/** One row for each field, at any depth. The fields of a union's variant are marked with its tag. */
function rowsOf(schema, prefix = '') {
  if (schema.items) return rowsOf(schema.items, `${prefix.slice(0, -1)}[].`);
  const variants = variantsOf(schema)?.filter(({ properties }) => properties);
  if (variants) {
    const all = variants.map((variant) => rowsOf(variant, prefix));
    const isShared = (row) => all.every((rows) => rows.some((other) => other.join() === row.join()));
    const own = all.flatMap((rows, index) => {
      const tag = Object.values(variants[index].properties).find((field) => 'const' in field || field.enum);
      const when = tag ? ` (${tag.const ?? tag.enum.join(', ')})` : '';
      return rows.filter((row) => !isShared(row)).map(([name, ...rest]) => [name + when, ...rest]);
    });
    return [...(all[0] ?? []).filter(isShared), ...own];
  }
  return Object.entries(schema.properties ?? {}).flatMap(([name, field]) => {
    const optional = schema.required?.includes(name) ? '' : '?';
    const fallback = 'default' in field ? `Default ${code(JSON.stringify(field.default))}.` : '';
    const row = [
      code(prefix + name + optional),
      typeOf(field),
      [field.description, fallback].filter(Boolean).join(' '),
    ];
    return [
      row,
      ...(['revision', 'lease', 'request'].includes(name) || (name === 'capture' && field.properties?.bytes)
        ? []
        : rowsOf(field, `${prefix}${name}.`)),
    ];
  });
}

function section(title, rows) {
  return rows.length > 0 ? [table([title, 'Type', 'Notes'], rows)] : [];
}

function methodSection([name, { summary, needs, scope, dependsOn, mutates, params, item, result }]) {
  const input = jsonSchema(params, 'input');
  for (const common of Object.keys(anyCall.shape)) delete input.properties[common];
  const facts = [
    scope && `Scope ${code(scope)}.`,
    wakesComputer(needs) && 'Wakes the Computer.',
    dependsOn && `Depends on ${dependsOn.map(code).join(', ')}.`,
    mutates && 'Mutating.',
  ];
  return [
    `### ${code(name)}`,
    [summary, ...facts].filter(Boolean).join(' '),
    ...section('Parameter', rowsOf(input)),
    ...section('Stream item', item ? rowsOf(jsonSchema(item, 'output')) : []),
    ...section('Result', rowsOf(jsonSchema(result, 'output'))),
  ];
}

export function reference() {
  const errors = Object.entries(errorCodes).map(([name, { status, meaning }]) => [code(name), status, meaning]);
  const reasons = Object.entries(changes).map(([field, { reason, message }]) => [code(field), code(reason), message]);
  const blocks = [
    '# Protocol reference',
    'Generated from the method table by `npm run docs`. [Calling the daemon](api.md) explains the transports.',
    Object.keys(methods)
      .map((name) => `[${code(name)}](#${name.replace('.', '').toLowerCase()})`)
      .join(' · '),
    '## Parameters of any call',
    ...section('Parameter', rowsOf(jsonSchema(anyCall, 'input'))),
    '## Errors',
    table(['Code', 'HTTP', 'Meaning'], errors),
    'The reasons of `revision-invalidated`. Where several apply, the first is reported.',
    table(['Field', 'Reason', 'Meaning'], reasons),
    '## Scopes',
    table(
      ['Scope', 'Narrowest token', 'Allows'],
      Object.entries(scopes).map(([name, { from, meaning }]) => [code(name), from, meaning]),
    ),
    '## Methods',
    ...Object.entries(methods).flatMap(methodSection),
  ];
  return `${blocks.join('\n\n')}\n`;
}
