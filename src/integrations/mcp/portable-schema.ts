/**
 * The part of JSON Schema that every model provider takes. It only guides the model: the call is checked against the
 * whole schema.
 */
import type { JsonSchema } from '../../protocol/json-schema.js';

/** By the path of a field, such as `actions.ref`, words that replace its description. `null` leaves the field out. */
export type Wording = Record<string, string | null>;

const schemasIn = (given: unknown) =>
  [given].flat().filter((one): one is JsonSchema => typeof one === 'object' && one !== null);

/** Alternatives become one schema with all their fields, of which it requires those that all require. */
export function portable(alternatives: JsonSchema[], wording: Wording, path = ''): JsonSchema {
  const all = alternatives.flatMap((one) => schemasIn(one.oneOf ?? one.anyOf ?? one));
  // A field that takes one thing or a list of them is offered as the list.
  const types = all.flatMap(({ type }) => type ?? []);
  const type = types.includes('array') ? 'array' : types[0];
  const own = all.filter((one) => [one.type].flat().includes(type));
  const description = wording[path] ?? [...alternatives, ...own].find((one) => one.description)?.description;
  const values = own.every((one) => 'enum' in one || 'const' in one)
    ? own.flatMap((one) => one.enum ?? one.const ?? [])
    : [];
  const plain: JsonSchema = {
    type,
    ...(description && { description }),
    ...(values.length > 0 && { enum: [...new Set(values)] }),
  };
  if (type === 'array')
    return {
      ...plain,
      items: portable(
        own.flatMap(({ items }) => schemasIn(items)),
        { ...wording, [path]: '' },
        path,
      ),
    };
  if (type !== 'object') return plain;
  const pathOf = (name: string) => (path ? `${path}.${name}` : name);
  const names = [...new Set(own.flatMap(({ properties = {} }) => Object.keys(properties)))].filter(
    (name) => wording[pathOf(name)] !== null,
  );
  const fieldOf = (name: string) =>
    portable(
      own.flatMap(({ properties }) => schemasIn(properties?.[name])),
      wording,
      pathOf(name),
    );
  const required = names.filter((name) => own.every((one) => one.required?.includes(name)));
  return {
    ...plain,
    properties: Object.fromEntries(names.map((name) => [name, fieldOf(name)])),
    ...(required.length > 0 && { required }),
  };
}
