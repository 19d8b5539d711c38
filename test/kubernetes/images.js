// The images that the test cluster needs. It reaches no registry, so they are built on the engine and copied over.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { baseImage, engineHost, imageWith } from '../support/engine.js';
import { originsImage } from '../support/repositories.js';

/** npm in the build has to trust what npm on this host does. */
async function trustingBase() {
  const certificates = process.env.NODE_EXTRA_CA_CERTS;
  if (!certificates) return baseImage();
  const lines = 'COPY extra.pem /etc/extra.pem\nENV NODE_EXTRA_CA_CERTS=/etc/extra.pem\n';
  return imageWith('computerd-test-trusting', await baseImage(), '', lines, {
    'extra.pem': readFileSync(certificates),
  });
}

export async function buildImages() {
  const daemon = 'computerd-test-daemon:current';
  const options = [
    '--quiet',
    '--network=host',
    '--file=images/daemon/Dockerfile',
    `--build-arg=BASE_IMAGE=${await trustingBase()}`,
  ];
  execFileSync('docker', ['--host', engineHost, 'build', ...options, '--tag', daemon, '.'], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  return {
    daemon,
    computer: defaultImage(),
    origins: await originsImage(),
    bare: await baseImage(),
    sandbox: await imageWith('computerd-test-sandbox', await baseImage(), '', 'ENTRYPOINT ["sleep", "infinity"]\n'),
  };
}
