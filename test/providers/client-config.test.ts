import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../daemon/config/config.js';
import { loginFor } from '../../src/providers/docker/client-config.js';
import { scratchDirectory } from '../support/scratch.js';

function dockerDirectory(files) {
  const directory = scratchDirectory();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content.trim ? content : JSON.stringify(content), { mode: 0o755 });
  }
  return directory;
}

const folderOf = (kind, name) => `contexts/${kind}/${createHash('sha256').update(name).digest('hex')}`;
const context = (Name, Host) => ({
  [`${folderOf('meta', Name)}/meta.json`]: { Name, Endpoints: { docker: { Host } } },
});

test("a provider without a host takes DOCKER_HOST, or else Docker's context", () => {
  const DOCKER_CONFIG = dockerDirectory({
    'config.json': '\uFEFF{\r\n"auths": {}, "currentContext": "rootless"}\r\n',
    ...context('rootless', 'unix:///run/user/1000/docker.sock'),
    ...context('far', 'tcp://engine.example:2376'),
    [`${folderOf('tls', 'far')}/docker/ca.pem`]: '',
  });
  const providerWith = (env) => loadConfig({}, { DOCKER_CONFIG, ...env }).providers[0];
  expect(providerWith({}).host).toBe('unix:///run/user/1000/docker.sock');
  expect(providerWith({ DOCKER_CONTEXT: 'far' })).toMatchObject({
    host: 'tcp://engine.example:2376',
    certPath: join(DOCKER_CONFIG, folderOf('tls', 'far'), 'docker'),
  });
  expect(providerWith({ DOCKER_CONTEXT: 'far', DOCKER_HOST: 'unix:///other' }).host).toBe('unix:///other');
  expect(providerWith({ DOCKER_CONTEXT: 'default' }).host).toBeUndefined();
  expect(() => providerWith({ DOCKER_CONTEXT: 'absent' })).toThrow('no context "absent"');
  expect(() => providerWith({ DOCKER_CONFIG: dockerDirectory({ 'config.json': '{"auths' }) })).toThrow('config.json');
});

test("an image gets its own registry's login, and no other", async () => {
  const DOCKER_CONFIG = dockerDirectory({
    'config.json': {
      auths: {
        'https://index.docker.io/v1/': { auth: btoa('hub:pass:word') },
        'one.example:5000': { auth: btoa('one:1') },
      },
      credHelpers: { 'helped.example': 'test', 'absent.example': 'absent' },
    },
    'docker-credential-test': `#!/bin/sh\nprintf '{"Username":"<token>","Secret":"%s for %s"}' "$1" "$(cat)"`,
  });
  const login = (image) => loginFor(image, { DOCKER_CONFIG, PATH: `${DOCKER_CONFIG}:${process.env.PATH}` });
  for (const image of ['debian:trixie', 'team/image', 'docker.io/team/image'])
    expect(await login(image)).toMatchObject({ username: 'hub', password: 'pass:word' });
  expect(await login('one.example:5000/image')).toMatchObject({ username: 'one', serveraddress: 'one.example:5000' });
  expect(await login('helped.example/image')).toMatchObject({ identitytoken: 'get for helped.example' });
  for (const image of ['one.example/image', 'localhost/image', 'absent.example/image'])
    expect(await login(image)).toBeUndefined();
});
