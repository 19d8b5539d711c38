import { Validator } from '@seriousme/openapi-schema-validator';
import Ajv from 'ajv/dist/2020.js';
import { expect } from 'vitest';
import { methods } from '../../src/protocol/methods.js';
import { test } from '../support/fixtures.js';

test('the OpenAPI document is valid, has each method, and describes what the daemon takes and answers', async ({
  host,
}) => {
  const address = `${host.url}/v1/openapi.json`;
  expect((await fetch(address)).status).toBe(401);
  const document = await (await fetch(address, { headers: { authorization: `Bearer ${host.token}` } })).json();
  expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });
  expect(JSON.parse((await host.cli(['openapi'])).stdout)).toEqual({ ...document, servers: expect.anything() });
  expect(document.servers).toEqual([{ url: host.url }]);
  expect(Object.keys(methods).filter((name) => !document.paths[`/v1/${name}`])).toEqual(['browser.devtools']);

  const { components } = document;
  const ajv = new Ajv({ strict: false, validateFormats: false });
  const problemsWith = ({ schema }, value) => (ajv.validate({ ...schema, components }, value) ? [] : ajv.errors);
  for (const [name, given, status] of [
    ['computer.open', {}, 200],
    ['computer.get', {}, 200],
    ['screen.capture', { format: 'jpeg' }, 200],
    ['input.act', { actions: [{ type: 'click', x: 1, y: 1 }], capture: true, settle: { quietMs: 5 } }, 200],
    ['exec.run', { command: 'cat', stdin: btoa('hello'), stream: true }, 200],
    ['workspace.write', { root: { kind: 'bot-files' }, path: 'a', bytes: btoa('a') }, 200],
    ['input.act', { actions: [{ type: 'click', x: 'left' }] }, 400],
    ['exec.run', { command: 'true', surplus: 1 }, 400],
  ]) {
    const { requestBody, responses } = document.paths[`/v1/${name}`].post;
    const params = { ...host.ids, ...given };
    const response = await host.post(name, params);
    expect([name, response.status]).toEqual([name, status]);
    expect(problemsWith(requestBody.content['application/json'], params).length > 0, name).toBe(status === 400);
    const described = (responses[status] ?? components.responses.Failure).content[response.headers.get('content-type')];
    for (const line of (await response.text()).trim().split('\n'))
      expect(problemsWith(described, JSON.parse(line))).toEqual([]);
    expect(problemsWith(described, {})).not.toEqual([]);
  }
});
