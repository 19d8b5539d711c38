// Starts the test cluster, runs a command in its network namespace, and ends the cluster.
import { main, run } from '../../scripts/steps.mjs';
import { installSeaweed } from '../support/seaweed.js';
import { setup } from '../support/shared-setup.js';
import { buildImages } from './images.js';
import { startCluster } from './start.js';

await main(async (command) => {
  // Nothing can be downloaded from inside.
  installSeaweed();
  await setup();
  console.error('Building the images.');
  const images = await buildImages();
  console.error('Starting the cluster.');
  const { directory, network, stop } = await startCluster(images);
  process.env.TEST_CLUSTER = directory;
  await run('nsenter', [network, ...command]).finally(stop);
});
