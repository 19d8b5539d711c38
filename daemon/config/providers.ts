import * as z from 'zod';
import { MINUTE_MS, SECOND_MS } from '../../src/base/units.js';
import { imageName, kubernetesKey, kubernetesLabels, kubernetesName, placement } from '../../src/protocol/recipe.js';
import { ENGINE_HOST } from '../../src/providers/docker/endpoint.js';
import { CONTROLLERS } from '../../src/providers/docker/limits.js';
import { path } from './fields.js';

const id = z
  .string()
  .regex(
    /^[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?$/,
    'use up to 32 lower-case letters and digits, with hyphens between them',
  );

const docker = z.strictObject({
  id,
  type: z.literal('docker').default('docker'),
  host: z.string().regex(ENGINE_HOST, 'write unix:///PATH, tcp://HOST:PORT or ssh://USER@HOST').optional(),
  certPath: path.optional(),
  runtime: z
    .string()
    .regex(/^\w[\w.-]*$/, "write the name of one of the engine's runtimes, such as runsc")
    .optional(),
  unlimited: z.array(z.enum(CONTROLLERS)).optional(),
});

const waitMs = z
  .int()
  .min(SECOND_MS)
  .max(30 * MINUTE_MS);

const toleration = z
  .strictObject({
    key: kubernetesKey,
    operator: z.enum(['Equal', 'Exists']),
    value: z.string(),
    effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
    tolerationSeconds: z.int(),
  })
  .partial();

const kubernetes = placement.extend({
  id,
  type: z.literal('kubernetes'),
  kubeconfig: path.optional(),
  context: z.string().min(1).optional(),
  namespace: kubernetesName.optional(),
  image: imageName.optional(),
  imagePullSecrets: z.array(kubernetesName).default([]),
  seccompProfile: z
    .string()
    .regex(/^\w[\w.-]*(\/\w[\w.-]*)*$/, "write a path relative to the kubelet's seccomp directory")
    .optional(),
  requests: z
    .strictObject({
      cpus: z.number().min(0.001).max(1024).default(0.1),
      memoryMiB: z.int().min(1).max(4_194_304).default(512),
    })
    .prefault({}),
  labels: kubernetesLabels
    .refine(
      (labels) => !Object.keys(labels).some((name) => name.startsWith('computerd.')),
      'names that begin with computerd. are taken',
    )
    .default({}),
  annotations: z.record(kubernetesKey, z.string()).default({}),
  tolerations: z.array(toleration).default([]),
  unenforcedNetwork: z.boolean().default(false),
  reachableNode: z.boolean().default(false),
  scheduleTimeoutMs: waitMs.default(30 * SECOND_MS),
  startTimeoutMs: waitMs.default(5 * MINUTE_MS),
});

export const provider = z.discriminatedUnion('type', [docker, kubernetes], {
  error: ({ code }) => (code === 'invalid_union' ? 'use docker or kubernetes' : undefined),
});
