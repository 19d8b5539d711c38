// The two generated modules of the Python client, from the method table.
import { errorBody } from '../../../src/protocol/error-body.js';
import { anyCall } from '../../../src/protocol/fields.js';
import { jsonSchemaOf } from '../../../src/protocol/json-schema.js';
import { MESSAGE_BYTES_MAX, UPLOAD_CHUNK_BYTES_MAX, UPLOAD_WINDOW } from '../../../src/protocol/limits.js';
import { methods } from '../../../src/protocol/methods.js';
import { DEFAULT_ADDRESS } from '../../../src/protocol/rpc.js';
import { Definitions, docstring, isNullable, pascalCase, snakeCase } from './types.js';

const heading = (what) => docstring(`${what} Generated from the method table by \`npm run docs\`.`);

/** The client sets these itself. */
const OWN_PARAMS = ['upload', 'effectAgeMs', 'streamWindow'];

const ALL = Object.entries(methods).map(([name, method]) => {
  const [group, verb] = name.split('.');
  return { ...method, name, group, verb, stem: pascalCase(name), input: jsonSchemaOf(method.params, 'input') };
});

function without({ properties, required = [] }, names) {
  const kept = Object.entries(properties).filter(([name]) => !names.includes(name));
  // A handle fills in the ids.
  return {
    properties: Object.fromEntries(kept),
    required: required.filter((name) => !['userId', 'botId'].includes(name)),
  };
}

export function typesModule() {
  const tops = ALL.flatMap(({ stem }) => ['Params', 'Item', 'Result'].map((kind) => stem + kind));
  const definitions = new Definitions([
    ...tops,
    'CommonParams',
    'ErrorBody',
    'ErrorCode',
    'Event',
    'Literal',
    'Warning',
  ]);
  definitions.add('ErrorCode', errorBody.shape.code);
  definitions.add('ErrorBody', errorBody);
  const common = without(jsonSchemaOf(anyCall, 'input'), OWN_PARAMS);
  definitions.addKeywords('CommonParams', common);
  for (const { stem, input, item, result, endless } of ALL) {
    definitions.addKeywords(
      `${stem}Params`,
      without(input, [...OWN_PARAMS, ...Object.keys(common.properties)]),
      'CommonParams',
    );
    if (item) definitions.add(`${stem}Item`, item);
    if (!endless) definitions.add(`${stem}Result`, result);
  }
  const constants = {
    DEFAULT_URL: `"http://${DEFAULT_ADDRESS}"`,
    MESSAGE_BYTES_MAX,
    UPLOAD_CHUNK_BYTES_MAX,
    UPLOAD_WINDOW,
  };
  const top = [
    heading('The parameters, items and results of the methods.'),
    'import builtins\nfrom collections.abc import Mapping, Sequence\nfrom datetime import datetime\nfrom typing import Literal, NotRequired, TypedDict',
    Object.entries(constants)
      .map(([name, value]) => `${name} = ${value}`)
      .join('\n'),
  ];
  return `${[top.join('\n\n'), ...definitions.blocks, 'Event = EventsWatchItem'].join('\n\n\n')}\n`;
}

const constantOf = ({ name }) => `_${snakeCase(name).replace('.', '_').toUpperCase()}`;

function declarationOf(method) {
  const { name, needs, mutates, endless, streaming = {}, input } = method;
  const tuple = (names = []) => names.length > 0 && `(${names.map((one) => `"${one}"`).join(', ')},)`;
  const traits = {
    of_user: needs === 'daemon' && 'False',
    mutates: mutates && 'True',
    endless: endless && 'True',
    window: streaming.window,
    resumes_by: tuple(streaming.resumesBy),
    pinned_by: tuple(streaming.pinnedBy),
    hidden_type: streaming.hiddenType && `"${streaming.hiddenType}"`,
    nullable: tuple(Object.keys(input.properties).filter((key) => isNullable(input.properties[key]))),
  };
  const given = Object.entries(traits).flatMap(([trait, value]) => (value ? `${trait}=${value}` : []));
  return `${constantOf(method)} = Method(${[`"${name}"`, ...given].join(', ')})`;
}

/** `prefix` is `Async`, or empty. */
function functionOf(method, prefix) {
  const { verb, stem, summary, input, item, endless } = method;
  const options = [
    item && !endless && ['on_item', `Callable[[t.${stem}Item], object]`],
    input.properties.upload && ['upload', `${prefix}Upload`],
  ].filter(Boolean);
  const head = [
    'self',
    options.length > 0 ? '*' : [],
    options.map(([name, type]) => `${name}: ${type} | None = None`),
    `**params: Unpack[t.${stem}Params]`,
  ].flat();
  const passed = [constantOf(method), 'params', ...options.map(([name]) => `${name}=${name}`)].join(', ');
  const returned = endless ? `${prefix}Generator[t.${stem}Item, None${prefix ? '' : ', None'}]` : `t.${stem}Result`;
  const awaits = prefix && !endless;
  return [
    `    ${awaits ? 'async ' : ''}def ${snakeCase(verb)}(${head.join(', ')}) -> ${returned}:`,
    docstring(summary),
    `return cast("${returned}", ${awaits ? 'await ' : ''}self._caller.${endless ? 'stream' : 'call'}(${passed}))`,
  ].join('\n        ');
}

function classesOf(prefix) {
  const groups = [...new Set(ALL.map(({ group }) => group))];
  const classOf = (group) => `${prefix}${pascalCase(group)}Group`;
  const isOfUser = (group) => ALL.some((method) => method.group === group && method.needs !== 'daemon');
  const holder = (name, base, own) =>
    [
      `class ${prefix}${name}${base ? `(${prefix}${base})` : ''}:\n    def __init__(self, caller: ${prefix}Caller) -> None:`,
      ...(base ? ['super().__init__(caller)'] : []),
      ...own.map((group) => `self.${group} = ${classOf(group)}(caller)`),
    ].join('\n        ');
  return [
    ...groups.map((group) => {
      const functions = ALL.filter((method) => method.group === group).map((method) => functionOf(method, prefix));
      return `class ${classOf(group)}(${prefix}Group):\n${functions.join('\n\n')}`;
    }),
    holder('UserMethods', '', groups.filter(isOfUser)),
    holder(
      'DaemonMethods',
      'UserMethods',
      groups.filter((group) => !isOfUser(group)),
    ),
  ];
}

export function methodsModule() {
  const top = [
    heading('A function for each method, blocking and asynchronous.'),
    'from collections.abc import AsyncGenerator, Callable, Generator\nfrom typing import Unpack, cast',
    'from . import types as t\nfrom ._base import AsyncCaller, AsyncGroup, AsyncUpload, Caller, Group, Method, Upload',
    ALL.map(declarationOf).join('\n'),
  ];
  return `${[top.join('\n\n'), ...classesOf(''), ...classesOf('Async')].join('\n\n\n')}\n`;
}
