import { z } from 'zod';
import { displaySize } from './fields.js';

export const imageName = z.string().regex(/^[A-Za-z0-9][\w.:@-]*(\/[A-Za-z0-9][\w.:@-]*)*$/, 'is not an image name');

export const resources = z.strictObject({
  memoryMiB: z.int().min(256).max(4_194_304),
  cpus: z.number().min(0.1).max(1024),
  pids: z.int().min(64).max(4_194_304),
  shmMiB: z.int().min(64).max(4_194_304),
});
export type Resources = z.infer<typeof resources>;

/** How a User's Computer is built. What it leaves out comes from the daemon's configuration. */
export const recipe = z.strictObject({
  image: imageName.optional(),
  display: displaySize.optional(),
  resources: resources.partial().optional(),
});
export type Recipe = z.infer<typeof recipe>;
