import * as z from 'zod';

/** Further packages and paths are not listed. */
export const INSTALLED_LISTED_MAX = 2000;

const name = z.string().max(256);
const paths = z.array(z.string().max(512)).max(INSTALLED_LISTED_MAX);

/** What a User has added to their Computer's image. */
export const installed = z.object({
  packages: z
    .array(z.object({ manager: z.enum(['apt', 'pip', 'npm']), name, version: name }))
    .max(INSTALLED_LISTED_MAX)
    .describe('With their dependencies, except for npm.'),
  paths: paths.describe('The entries of `/opt` and `/usr/local/bin`.'),
  edits: paths
    .optional()
    .describe(
      "Packages' files in `/usr` that were edited. A new backend has the originals, and `~/.system/edits` the edited ones.",
    ),
  failure: z.string().max(2000).optional().describe('What could not be put back on this backend, and why.'),
});
export type Installed = z.infer<typeof installed>;
