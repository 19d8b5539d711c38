import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { methodsModule, typesModule } from '../../clients/python/generate/modules.js';

test("the Python client's methods and types match the method table (`npm run docs` updates them)", async () => {
  await expect(typesModule()).toMatchFileSnapshot('../../clients/python/src/computerd/types.py');
  await expect(methodsModule()).toMatchFileSnapshot('../../clients/python/src/computerd/_methods.py');
});

test("the clients have the daemon's version, and the light one its libraries", () => {
  const [own, light] = ['.', 'clients/typescript'].map((at) => JSON.parse(readFileSync(`${at}/package.json`, 'utf8')));
  const { version, engines, dependencies, peerDependencies } = light;
  expect(own).toMatchObject({ version, engines, dependencies, peerDependencies });
  expect(readFileSync('clients/python/pyproject.toml', 'utf8')).toContain(`\nversion = "${version}"\n`);
});
