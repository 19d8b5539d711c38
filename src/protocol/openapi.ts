/** The HTTP side of the method table, as an OpenAPI 3.1 document. */
import { errorBody } from './error-body.js';
import { errorCodes } from './errors.js';
import { jsonSchemaOf } from './json-schema.js';
import type { Method } from './method.js';
import { type MethodName, methods } from './methods.js';

/** This method needs an upload, which only the WebSocket supports. */
const SOCKET_ONLY: MethodName = 'browser.devtools';

const reference = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const json = (schema: object) => ({ 'application/json': { schema } });
const holding = (key: string, schema: object) => ({ type: 'object', required: [key], properties: { [key]: schema } });

function describeMethod(name: string, { summary, scope, params, item, result, endless }: Method) {
  const words = name.split('.');
  const stem = words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('');
  const line = {
    description:
      'For an endless method, and with `stream` or `progress`, the body is lines of this. The last holds the result or the error.',
    oneOf: [
      holding('item', reference(`${stem}Item`)),
      holding('result', reference(`${stem}Result`)),
      reference('Failure'),
    ],
  };
  const content = {
    ...(!endless && json(reference(`${stem}Result`))),
    ...(item && { 'application/x-ndjson': { schema: line } }),
  };
  const operation = {
    operationId: stem.charAt(0).toLowerCase() + stem.slice(1),
    tags: words.slice(0, 1),
    summary,
    security: [{ token: [scope] }],
    requestBody: { required: true, content: json(reference(`${stem}Params`)) },
    responses: { 200: { description: 'Success.', content }, default: { $ref: '#/components/responses/Failure' } },
  };
  const schemas = {
    [`${stem}Params`]: jsonSchemaOf(params, 'input'),
    [`${stem}Result`]: jsonSchemaOf(result, 'output'),
    ...(item && { [`${stem}Item`]: jsonSchemaOf(item, 'output') }),
  };
  return { path: `/v1/${name}`, operation, schemas };
}

let document: object | undefined;

/** The description of the methods is cached, since building it takes long enough to hold up other calls. */
export function openApiDocument({ version, url }: { version: string; url: string }): object {
  document ??= describeMethods();
  const info = {
    title: 'computerd',
    version,
    description:
      'Computers for AI agents. Bytes are base64. To upload more, send it as the body, with the parameters in the header Computerd-Params.',
  };
  return { openapi: '3.1.0', info, servers: [{ url }], ...document };
}

function describeMethods(): object {
  const described = Object.entries<Method>(methods)
    .filter(([name]) => name !== SOCKET_ONLY)
    .map(([name, method]) => describeMethod(name, method));
  const codes = Object.entries(errorCodes).map(([code, { status, meaning }]) => `- ${status} \`${code}\`: ${meaning}`);
  return {
    paths: Object.fromEntries(described.map(({ path, operation }) => [path, { post: operation }])),
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      responses: { Failure: { description: codes.join('\n'), content: json(reference('Failure')) } },
      schemas: {
        Failure: holding('error', jsonSchemaOf(errorBody, 'output')),
        ...Object.fromEntries(described.flatMap(({ schemas }) => Object.entries(schemas))),
      },
    },
  };
}
