// vitest's global set-up: one SeaweedFS for all end-to-end tests.
import { startSeaweed } from './seaweed.js';

export async function setup(project) {
  const { server, stop } = await startSeaweed();
  project.provide('s3', server);
  return stop;
}
