import * as z from 'zod';
import { displaySize } from '../../src/protocol/fields.js';
import { imageName, resources } from '../../src/protocol/recipe.js';
import { DEFAULT_ADDRESS } from '../../src/protocol/rpc.js';
import { path, webUrl } from './fields.js';
import { hostingKeys } from './hosting.js';
import { provider } from './providers.js';
import { workspaceKeys } from './workspace.js';

const listen = z
  .string()
  .trim()
  .transform((text, context) => {
    const [, bracketed, plain, port] = /^(?:\[([0-9a-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(text) ?? [];
    const host = bracketed ?? plain;
    if (host && Number(port) <= 65_535) return { host, port: Number(port) };
    context.addIssue({ code: 'custom', message: `write HOST:PORT, such as ${DEFAULT_ADDRESS} or [::1]:7420` });
    return z.NEVER;
  });

const origins = z.array(webUrl.transform((url) => new URL(url).origin)).default([]);

export const configSchema = z
  .strictObject({
    stateDir: path.optional(),
    listen: listen.prefault(DEFAULT_ADDRESS),
    publicUrl: webUrl.optional(),
    tls: z.strictObject({ cert: path, key: path }).optional(),
    allowedHosts: z.array(z.hostname({ error: 'write a name without a scheme or a port' }).toLowerCase()).default([]),
    previewDomain: z
      .string()
      .trim()
      .toLowerCase()
      .regex(
        /^([a-z0-9-]+\.)*[a-z][a-z0-9-]*$/,
        'write a domain without a scheme, a port or *, such as previews.example.com',
      )
      .default('localhost'),
    allowedOrigins: origins,
    embedOrigins: origins,
    logLevel: z.enum(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
    providers: z
      .array(provider)
      .min(1, 'list at least one')
      .prefault([{ id: 'docker' }]),
    defaultProvider: z.string().optional(),
    autoAssign: z.boolean().default(true),
    computer: z
      .strictObject({
        image: imageName.optional(),
        display: displaySize.default({ width: 1280, height: 800 }),
        recording: z.boolean().default(false),
        desktopsMax: z.int().min(1).max(256).default(16),
        runningMax: z.int().min(1).max(100_000).default(64),
        pool: z.int().min(0).max(256).default(1),
        resources: z
          .strictObject({
            memoryMiB: resources.shape.memoryMiB.default(4096),
            cpus: resources.shape.cpus.default(2),
            pids: resources.shape.pids.default(4096),
            shmMiB: resources.shape.shmMiB.default(1024),
            diskMiB: resources.shape.diskMiB.optional(),
          })
          .prefault({}),
      })
      .prefault({}),
    ...hostingKeys,
    ...workspaceKeys,
    doctor: z
      .strictObject({
        dnsName: z
          .string()
          .regex(/^[\w.-]{1,253}$/, 'write a host name, such as example.com')
          .default('example.com'),
      })
      .prefault({}),
  })
  .superRefine(({ providers, defaultProvider }, context) => {
    const ids = providers.map(({ id }) => id);
    const repeated = ids.findIndex((id, index) => ids.indexOf(id) < index);
    if (repeated >= 0) {
      const message = `${ids[repeated]} is already taken; give each provider an id of its own`;
      context.addIssue({ code: 'custom', path: ['providers', repeated, 'id'], message });
    }
    if (defaultProvider !== undefined && !ids.includes(defaultProvider)) {
      context.addIssue({ code: 'custom', path: ['defaultProvider'], message: `use one of ${ids.join(', ')}` });
    }
  });
