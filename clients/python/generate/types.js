// Python's types for JSON Schemas.
import { jsonSchemaOf } from '../../../src/protocol/json-schema.js';

const KEYWORDS = ['from', 'in', 'is', 'as', 'class', 'async', 'await', 'import', 'global', 'pass', 'with', 'not', 'if'];
const SCALARS = { string: 'str', integer: 'int', number: 'float', boolean: 'bool', null: 'None' };

export const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
export const keywordOf = (name) => snakeCase(name) + (KEYWORDS.includes(name) ? '_' : '');
export const pascalCase = (name) => name.replace(/(?:^|[^a-zA-Z\d]+)(.?)/g, (_, letter) => letter.toUpperCase());
export const docstring = (text) => `${'"'.repeat(3)}${JSON.stringify(text).slice(1, -1)}${'"'.repeat(3)}`;

const variantsOf = (schema) => schema.oneOf ?? schema.anyOf;
const literalOf = (value) => (typeof value === 'boolean' ? pascalCase(`${value}`) : JSON.stringify(value));
const tagOf = ({ properties = {} }) =>
  Object.values(properties).find((field) => typeof field.const === 'string')?.const;

export const isNullable = (schema) => [schema.type].flat().includes('null') || variantsOf(schema)?.some(isNullable);

/** Python has no intersections, so the common fields go into each variant. */
function merged([common, rest]) {
  if (variantsOf(rest)) return { anyOf: variantsOf(rest).map((variant) => merged([common, variant])) };
  const required = [common.required ?? [], rest.required ?? []].flat();
  return { type: 'object', properties: { ...rest.properties, ...common.properties }, required };
}

/** The definitions of a module, each after those that it uses. Equal objects share one. */
export class Definitions {
  blocks = [];
  #names = new Set();
  #byFields = new Map();

  /** `reserved` are names that no inner type may take. */
  constructor(reserved) {
    this.#names = new Set(reserved);
  }

  /** Defines `name` as the type of this zod schema's output. */
  add(name, schema) {
    const type = this.#typeOf(jsonSchemaOf(schema, 'output'), { name, isNamed: true });
    if (type !== name) this.blocks.push(`${name} = ${type}`);
  }

  /** Defines `name` as the keyword arguments for these properties. */
  addKeywords(name, { properties, required = [] }, base = 'TypedDict') {
    const fields = Object.entries(properties).map(([key, field]) => ({
      ...this.#fieldOf(key, field, required, { name, isInput: true }),
      key: keywordOf(key),
    }));
    this.blocks.push(classOf(name, fields, base));
  }

  #typeOf(schema, place) {
    if (schema.allOf) return this.#typeOf(merged(schema.allOf), place);
    if (schema.contentEncoding) return 'bytes';
    if ('const' in schema || schema.enum)
      return `Literal[${(schema.enum ?? [schema.const]).map(literalOf).join(', ')}]`;
    const variants =
      variantsOf(schema) ?? (Array.isArray(schema.type) && schema.type.map((type) => ({ ...schema, type })));
    if (variants) return this.#unionOf(variants, place);
    if (schema.type === 'array') {
      const inner = { ...place, isNamed: false, key: place.key?.replace(/ies$/, 'y').replace(/(?<=ss)es$|s$/, '') };
      return `${place.isInput ? 'Sequence' : 'list'}[${this.#typeOf(schema.items, inner)}]`;
    }
    if (schema.type === 'object') return this.#objectOf(schema, place);
    if (schema.format === 'date-time' && place.isInput) return 'str | datetime';
    return SCALARS[schema.type] ?? 'object';
  }

  #unionOf(variants, place) {
    const hasSeveral = variants.filter(({ properties }) => properties).length > 1;
    const placeOf = (variant) =>
      hasSeveral
        ? {
            ...place,
            isNamed: false,
            key: `${tagOf(variant) ?? 'other'} ${place.key ?? place.name.replace('EventsWatchItem', 'Event')}`,
          }
        : { ...place, isNamed: false };
    return [...new Set(variants.map((variant) => this.#typeOf(variant, placeOf(variant))))].join(' | ');
  }

  #objectOf({ properties, required = [], additionalProperties: values }, place) {
    if (!properties)
      return `${place.isInput ? 'Mapping' : 'dict'}[str, ${values ? this.#typeOf(values, { ...place, isNamed: false }) : 'object'}]`;
    const short = pascalCase(place.key ?? 'value');
    const long = place.name + short;
    const fields = Object.entries(properties).map(([key, field]) =>
      this.#fieldOf(key, field, required, { isInput: place.isInput, name: place.isNamed ? place.name : short }),
    );
    const signature = JSON.stringify(fields.map(({ key, type }) => [key, type]));
    if (!place.isNamed && this.#byFields.has(signature)) return this.#byFields.get(signature);
    const candidates = [short, long, `${long}Input`, `${long}Output`];
    const name = place.isNamed ? place.name : candidates.find((one) => !this.#names.has(one));
    if (!name) throw new Error(`No name is left for ${long}.`);
    this.#names.add(name);
    if (!this.#byFields.has(signature)) this.#byFields.set(signature, name);
    this.blocks.push(classOf(name, fields, 'TypedDict'));
    return name;
  }

  #fieldOf(key, field, required, place) {
    // A capture's `revision` must fit here, and no TypedDict with optional keys takes one with required keys.
    const type = key === 'expect' ? 'Mapping[str, object]' : this.#typeOf(field, { ...place, key });
    const fallback = 'default' in field && place.isInput ? `Default ${JSON.stringify(field.default)}.` : '';
    const note = [field.description, fallback].filter(Boolean).join(' ');
    return { key, type: required.includes(key) ? type : `NotRequired[${type}]`, note };
  }
}

function classOf(name, fields, base) {
  // In a class, a field called `bytes` would hide the type of that name from the fields after it.
  const typeIn = (type) =>
    fields.some(({ key }) => key === 'bytes') ? type.replace(/(?<!")\bbytes\b/g, 'builtins.bytes') : type;
  if (fields.some(({ key }) => KEYWORDS.includes(key) || !/^[a-z]\w*$/i.test(key)))
    return `${name} = TypedDict("${name}", {${fields.map(({ key, type }) => `"${key}": ${type}`).join(', ')}})`;
  const lines = fields.flatMap(({ key, type, note }) =>
    [`${key}: ${typeIn(type)}`, note ? docstring(note) : []].flat(),
  );
  return [`class ${name}(${base}):`, ...(lines.length > 0 ? lines : ['pass'])].join('\n    ');
}
