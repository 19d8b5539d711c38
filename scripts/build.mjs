// Compiles the daemon and the SDK, and bundles the guest into one file.
import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });
try {
  execFileSync('node_modules/.bin/tsc', { stdio: 'inherit' });
} catch {
  process.exit(1);
}
// The guest ships only as its bundle.
rmSync('dist/src/guest', { recursive: true });
chmodSync('dist/daemon/main.js', 0o755);

await build({
  entryPoints: ['src/guest/main.ts'],
  outfile: 'dist/guest.cjs',
  bundle: true,
  platform: 'node',
  target: 'node20',
  minifyWhitespace: true,
  minifySyntax: true,
  external: ['bun:*'],
  logLevel: 'warning',
});
