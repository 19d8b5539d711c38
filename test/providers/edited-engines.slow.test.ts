// The real engine, behind a proxy that makes it answer as another would.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect } from 'vitest';
import { Engine } from '../../dist/src/providers/docker/engine.js';
import { Images } from '../../dist/src/providers/docker/images.js';
import { sh } from '../support/computer.js';
import { engineHost, minimalImage } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { runCli } from '../support/host.js';
import { editedEngine, listen, posingEngine } from '../support/proxies.js';
import { scratchDirectory } from '../support/scratch.js';

const edited = (edits) => editedEngine(engineHost, `${scratchDirectory()}/engine.sock`, edits);

test.for([
  ['memory', 'MemoryLimit'],
  ['pids', 'PidsLimit'],
  ['cpu', 'CpuCfsQuota'],
])(
  'without the %s controller no Computer starts, until the operator accepts that',
  async ([controller, field], { startHost }) => {
    const provider = {
      id: 'edited',
      host: await edited({
        onJson: (info) => ({ ...info, [field]: false }),
        onCreate({ HostConfig }) {
          if (controller === 'cpu' && HostConfig.NanoCpus > 0)
            throw new Error(
              'NanoCPUs can not be set, as your kernel does not support CPU CFS scheduler or the cgroup is not mounted',
            );
        },
      }),
    };
    const host = await startHost({ providers: [provider] });
    const cause = {
      message: expect.stringContaining(`a Computer's ${controller},`),
      hint: expect.stringContaining(`["${controller}"]`),
    };
    expect(await failure(host.open())).toMatchObject({ reason: 'limits_unavailable', ...cause });
    expect(await host.health()).toMatchObject({ status: 503, warnings: [{ name: 'limits-unavailable', ...cause }] });
    expect(await host.cli(['doctor'])).toMatchObject({ code: 1, stdout: cause.message });
    expect(await host.containers()).toEqual([]);

    await host.stop();
    await host.start({ providers: [{ ...provider, unlimited: [controller] }] });
    const bot = await host.open();
    expect(await sh(bot, 'echo up')).toBe('up');
    await bot.computer.destroy();
  },
);

test('a build fails on an engine that no longer sends the deprecated fields', async () => {
  const host = await edited({ onJson: ({ error: _, progress: __, ...rest }) => rest });
  const body = Buffer.from(`FROM ${await minimalImage()}\nRUN exit 7\n`);
  const building = new Images(new Engine({ host })).build(
    'computerd-test-failing',
    [{ name: 'Dockerfile', mode: 0o644, body }],
    {},
  );
  expect((await failure(building)).message).toContain('non-zero code: 7');
});

test('a pull reports its steps and not its bars, which only `progressDetail` tells apart', async () => {
  const events = [
    { status: 'Pulling fs layer', progressDetail: {} },
    { status: 'Downloading', progressDetail: { current: 512, total: 1024 } },
    { status: 'Pull complete', progressDetail: {} },
  ];
  const engine = createServer(({ url }, response) =>
    response.end(
      url.includes('/images/create')
        ? events.map((event) => `${JSON.stringify(event)}\r\n`).join('')
        : JSON.stringify({ ApiVersion: '1.44' }),
    ),
  );
  await listen(engine, 0, '127.0.0.1');
  const lines = [];
  const host = `tcp://127.0.0.1:${engine.address().port}`;
  await new Images(new Engine({ host }), (line) => lines.push(line)).pull('some:1');
  expect(lines).toEqual(['Pulling fs layer', 'Pull complete']);
});

test.for([
  ['Podman', { Components: [{ Name: 'Podman Engine', Version: '5.4.2' }] }, 'Install Docker Engine'],
  [
    'the Docker snap',
    { DockerRootDir: '/var/snap/docker/common/var-lib-docker', SecurityOptions: ['name=apparmor', 'name=seccomp'] },
    'snap remove docker',
  ],
])('%s is refused by name, with the mend', async ([name, fields, mend], { startHost }) => {
  const DOCKER_HOST = await edited({ onJson: (answer) => ({ ...answer, ...fields }) });
  const words = expect.stringMatching(new RegExp(`is ${name}.*${mend}`, 's'));
  expect(await runCli(['setup'], { env: { DOCKER_HOST } })).toMatchObject({ code: 1, stderr: words });
  const host = await startHost({ providers: [{ id: 'edited', host: DOCKER_HOST }] });
  expect(await failure(host.open())).toMatchObject({ reason: 'engine_unsupported', retryable: false });
  expect(await host.cli(['doctor'])).toMatchObject({ code: 1, stdout: words });
});

test("`setup` finds the engine of Docker's context, and pulls with Docker's login", async () => {
  const logins = [];
  const registry = createServer(({ headers: { authorization } }, response) => {
    if (authorization) logins.push(authorization);
    response.writeHead(authorization ? 404 : 401, { 'www-authenticate': 'Basic realm="test"' }).end('{}');
  });
  await listen(registry, 0, '127.0.0.1');
  const [address, DOCKER_CONFIG, host] = [`127.0.0.1:${registry.address().port}`, scratchDirectory(), await edited({})];
  const env = { DOCKER_CONFIG, DOCKER_HOST: '' };
  writeFileSync(`${DOCKER_CONFIG}/config.json`, JSON.stringify({ auths: { [address]: { auth: btoa('name:word') } } }));
  for (const words of [`create edited --docker host=${host}`, 'use edited'])
    execFileSync('docker', ['context', ...words.split(' ')], { env: { ...process.env, ...env }, stdio: 'ignore' });
  writeFileSync(`${DOCKER_CONFIG}/own.json`, JSON.stringify({ computer: { image: `${address}/private:1` } }));
  const { stdout, stderr } = await runCli(['setup', '--config', `${DOCKER_CONFIG}/own.json`], { env });
  expect(stdout + stderr).toContain(` at ${host}.`);
  expect(logins).toContain(`Basic ${btoa('name:word')}`);
});

test.for([
  { oldest: '1.12', newest: '1.41', agreed: '1.41' },
  { oldest: '1.44', newest: '1.52', agreed: '1.44' },
])('an engine with API $oldest to $newest works', async (range, { startHost }) => {
  const posing = await posingEngine(engineHost, `${scratchDirectory()}/engine.sock`, range);
  const host = await startHost({ providers: [{ id: 'posing', host: posing.host }] });
  const bot = await host.open();
  await (await host.container()).kill();
  await expect.poll(() => host.containers()).toEqual([]);
  expect(await sh(bot, 'echo works')).toBe('works');
  expect([...posing.versions]).toEqual([range.agreed]);
  await bot.computer.destroy();
});
