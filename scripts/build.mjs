// Compiles the daemon and the SDK, and bundles the guest and the pages.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import esbuild from 'esbuild';
import { noticesOf } from './notices.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });
try {
  for (const project of ['.', 'src/viewer', 'src/browser/page', 'src/guest/browser/page'])
    execFileSync('node_modules/.bin/tsc', ['--project', project], { stdio: 'inherit' });
} catch {
  process.exit(1);
}
// The guest ships only as its bundle.
rmSync('dist/src/guest', { recursive: true });
chmodSync('dist/daemon/main.js', 0o755);

const builds = [];
async function build(options) {
  const banner = { js: '/*! This bundles libraries. Their licences are in NOTICES.txt, which computerd ships. */' };
  builds.push(await esbuild.build({ ...options, banner, metafile: true }));
  return builds.at(-1);
}

const forPages = { globalName: 'page', bundle: true, minify: true, logLevel: 'warning' };
await build({ ...forPages, entryPoints: ['src/browser/page/main.ts'], outfile: 'dist/src/browser/page.js' });
await build({ ...forPages, entryPoints: ['src/browser/page/watcher.ts'], outfile: 'dist/src/browser/watcher.js' });
const page = await build({ ...forPages, entryPoints: ['src/guest/browser/page/main.ts'], write: false });

await build({
  entryPoints: ['src/guest/main.ts'],
  define: { PAGE_SCRIPT: JSON.stringify(page.outputFiles[0].text) },
  outfile: 'dist/guest.cjs',
  bundle: true,
  platform: 'node',
  target: 'node20',
  minifyWhitespace: true,
  minifySyntax: true,
  external: ['bun:*'],
  logLevel: 'warning',
});

const forPeople = {
  outdir: 'dist/pages',
  bundle: true,
  format: 'esm',
  target: ['chrome111', 'firefox119', 'safari16.4'],
  minify: true,
  external: ['ws'],
  logLevel: 'warning',
};
await build({
  ...forPeople,
  entryPoints: {
    viewer: 'src/viewer/viewer/main.tsx',
    replay: 'src/viewer/replay/main.tsx',
    xterm: '@xterm/xterm/css/xterm.css',
  },
});
// The terminal is loaded only when it is opened.
await build({ ...forPeople, entryPoints: { dashboard: 'src/viewer/dashboard/main.tsx' }, splitting: true });
cpSync('src/viewer/static', 'dist/pages', { recursive: true });
writeFileSync('dist/NOTICES.txt', noticesOf(builds));
