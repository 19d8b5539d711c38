import * as z from 'zod';
import { argument, displaySize, environment } from './fields.js';
import { gitRef, repositoryUrl, segment } from './git.js';
import { hostRule } from './hosts.js';

export const imageName = z.string().regex(/^[A-Za-z0-9][\w.:@-]*(\/[A-Za-z0-9][\w.:@-]*)*$/, 'is not an image name');

export const resources = z.strictObject({
  memoryMiB: z.int().min(256).max(4_194_304),
  cpus: z.number().min(0.1).max(1024),
  pids: z.int().min(64).max(4_194_304),
  shmMiB: z.int().min(64).max(4_194_304),
  diskMiB: z.int().min(64).max(1_073_741_824),
});
export type Resources = z.infer<typeof resources>;

export const allowList = z
  .array(hostRule)
  .max(1000)
  .describe('Such as `example.com`, `*.example.com` or `example.com:22`. Without a port, 80 and 443.');

export const networkSwitch = z.enum(['none', 'default']);

export const networkPolicy = z.union([networkSwitch, z.strictObject({ allow: allowList })]);
export type NetworkPolicy = z.infer<typeof networkPolicy>;

/** The hosts that a Computer may reach. Undefined if it may reach any. */
export function allowedBy(network: NetworkPolicy = 'default'): string[] | undefined {
  if (network === 'default') return undefined;
  return network === 'none' ? [] : network.allow;
}

/** The name of an object in a cluster. */
export const kubernetesName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/, 'use lower-case letters and digits, with hyphens and dots between them');

export const kubernetesKey = z
  .string()
  .regex(/^([a-z0-9.-]{1,253}\/)?[A-Za-z0-9][\w.-]{0,62}$/, 'is not the name of a label');
export const kubernetesLabels = z.record(
  kubernetesKey,
  z.string().regex(/^[\w.-]{0,63}$/, 'is not the value of a label'),
);

export const placement = z.strictObject({
  storageClass: kubernetesName.optional(),
  nodeSelector: kubernetesLabels.optional(),
  runtimeClass: kubernetesName.optional(),
});
export type Placement = z.infer<typeof placement>;

const repository = z.strictObject({
  url: repositoryUrl,
  ref: gitRef.optional().describe('By default the default branch.'),
  name: segment.optional().describe("Its directory under `/workspace`. By default the URL's last part."),
});
export type Repository = z.infer<typeof repository>;

export function nameOf({ name, url }: Repository): string {
  return name ?? url.replace(/\/?(\.git)?\/*$/, '').replace(/.*[/:]/, '');
}

const repositories = z
  .array(repository)
  .max(10)
  .superRefine((all, context) => {
    for (const [index, name] of all.map(nameOf).entries()) {
      const isRepeated = all.findIndex((other) => nameOf(other) === name) < index;
      if (!isRepeated && segment.safeParse(name).success) continue;
      const message = `${JSON.stringify(name)} ${isRepeated ? 'is taken by another' : 'cannot be its directory'}; give it a name`;
      context.addIssue({ code: 'custom', path: [index, 'name'], message });
    }
  });

/** A name may not end in a hyphen, which apt would read as "remove this package". */
const debianPackage = z
  .string()
  .max(128)
  .regex(/^[a-z0-9][a-z0-9+.-]*[a-z0-9+](=[\w.+:~-]*\w)?$/, 'is not the name of a Debian package');

/** The C library knows a zone only by its exact spelling, and takes any other name for UTC. */
function isTimeZone(timeZone: string): boolean {
  try {
    const known = new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
    return known === timeZone || (known.toLowerCase() !== timeZone.toLowerCase() && /^[A-Z][\w/+-]*$/.test(timeZone));
  } catch {
    return false;
  }
}

function isLocale(tag: string): boolean {
  try {
    return Intl.DateTimeFormat.supportedLocalesOf(tag).length > 0;
  } catch {
    return false;
  }
}

/** How a User's Computer is built. What it leaves out comes from the daemon's configuration. */
export const recipe = z.strictObject({
  image: imageName.optional(),
  packages: z.array(debianPackage).max(200).optional().describe('Built into an image derived from `image`.'),
  display: displaySize.optional(),
  resources: resources.partial().optional(),
  network: networkPolicy
    .optional()
    .describe('With `none` the Computer has only loopback. If this is left out, an earlier allow-list stays.'),
  kubernetes: placement.optional().describe("On a cluster, each replaces the provider's setting of that name."),
  timezone: z.string().max(64).refine(isTimeZone, 'is not an IANA time zone, such as Europe/Berlin').optional(),
  locale: z.string().max(64).refine(isLocale, 'is not a BCP 47 language tag, such as de-DE').optional(),
  recording: z.boolean().optional().describe("Keep a timeline of each Bot's steps, with the screen."),
  environment: environment.optional().describe('For commands, processes and `setup`.'),
  repositories: repositories.optional(),
  setup: argument.optional().describe('A Bash script, run as `box` after the checkouts.'),
});
export type Recipe = z.infer<typeof recipe>;

/** A recipe without its secrets. */
export const recipeView = recipe.omit({ environment: true, setup: true }).extend({
  revision: z.int().describe('Rises when the recipe changes.'),
  digest: z.string(),
  environmentNames: z.array(z.string()),
  hasSetup: z.boolean(),
  matches: z.boolean().optional().describe('Whether the running backend was built from it. Absent while none runs.'),
});
export type RecipeView = z.infer<typeof recipeView>;
