import { execFileSync } from 'node:child_process';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { defaultImage, guestBundle } from '../../dist/daemon/setup/assets.js';
import { DockerProvider } from '../../dist/src/providers/docker/docker-provider.js';
import { sh } from '../support/computer.js';
import { engineHost } from '../support/engine.js';
import { test } from '../support/fixtures.js';
import { engineBehindTls } from '../support/proxies.js';
import { scratchDirectory } from '../support/scratch.js';
import { providerContract } from './contract.js';

providerContract(
  (instanceId) => new DockerProvider({ id: 'docker', host: engineHost, instanceId, guestBundle: guestBundle() }),
  defaultImage(),
);

test('an engine is reached over TCP with client certificates', async ({ startHost }) => {
  const certPath = scratchDirectory();
  const request =
    'req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=engine -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', request.split(' '), { cwd: certPath, stdio: 'ignore' });
  copyFileSync(join(certPath, 'cert.pem'), join(certPath, 'ca.pem'));
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => readFileSync(join(certPath, name)));

  const host = await startHost({
    providers: [{ id: 'remote', host: await engineBehindTls(engineHost, { cert, key }), certPath }],
  });
  const bot = await host.open();
  expect(await sh(bot, 'echo works')).toBe('works');
  expect(await bot.screen.capture()).toMatchObject({ width: 1280 });
  await bot.computer.destroy();
});

test("a provider's runtime is the containers', and an unknown one is named", async ({ startHost }) => {
  const providers = ['runc', 'no-such-runtime'].map((runtime) => ({ id: runtime, host: engineHost, runtime }));
  const host = await startHost({ providers });
  await host.open();
  expect((await (await host.container()).inspect()).HostConfig.Runtime).toBe('runc');
  await host.client.computer.assign({ userId: 'other', providerId: 'no-such-runtime' });
  await expect(host.open('bot', 'other')).rejects.toThrow(/runtime.*no-such-runtime/);
});
