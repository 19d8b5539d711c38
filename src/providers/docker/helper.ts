import type Docker from 'dockerode';
import { ignoringStatus, statusOf } from './engine.js';
import { lastLinesOf } from './exec-stream.js';

export interface Helper {
  name: string;
  image: string;
  script: string;
  variables?: Record<string, string>;
  host: Docker.HostConfig;
}

export async function removeContainer(docker: Docker, name: string): Promise<void> {
  const container = docker.getContainer(name);
  try {
    await container.remove({ force: true, v: true }).catch(ignoringStatus(404));
  } catch (error) {
    if (statusOf(error) !== 409) throw error;
    // Someone else is removing it.
    await container.wait({ condition: 'removed' }).catch(ignoringStatus(404));
  }
}

/** A container that runs a script as root, with only the capabilities that `host` adds. */
export function helperConfig({ name, image, script, variables = {}, host }: Helper): Docker.ContainerCreateOptions {
  return {
    name,
    Image: image,
    User: '0:0',
    Entrypoint: ['bash', '-c', script],
    Cmd: [],
    Healthcheck: { Test: ['NONE'] },
    Env: Object.entries(variables).map((pair) => pair.join('=')),
    HostConfig: { CapDrop: ['ALL'], ReadonlyRootfs: true, LogConfig: { Type: 'json-file', Config: {} }, ...host },
  };
}

/** Runs a helper to its end, and removes it. */
export async function runHelper(docker: Docker, options: Helper): Promise<{ exitCode: number; output: string }> {
  const { name } = options;
  await removeContainer(docker, name);
  try {
    const helper = await docker.createContainer(helperConfig(options));
    await helper.start();
    const { StatusCode: exitCode } = await helper.wait();
    return { exitCode, output: await lastLinesOf(helper) };
  } finally {
    await removeContainer(docker, name);
  }
}
