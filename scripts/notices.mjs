// The licences of the libraries whose code is inside our bundles.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

function noticeOf(directory) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
  const files = readdirSync(directory).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  const texts = files.map((file) => readFileSync(join(directory, file), 'utf8').trim());
  // The packages of xterm.js share one licence, which not all of them ship.
  if (texts.length === 0 && name.startsWith('@xterm/'))
    texts.push(readFileSync('node_modules/@xterm/xterm/LICENSE', 'utf8').trim());
  if (texts.length === 0)
    throw new Error(`${name} is bundled, but has no licence file. Its author is ${JSON.stringify(author)}.`);
  return [`${name} ${version}${license ? ` (${license})` : ''}`, ...texts].join('\n\n');
}

/** Takes the results of esbuild. */
export function noticesOf(builds) {
  const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const directories = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const heading = 'The guest and the pages contain code of the libraries below, under these licences.';
  return `${[heading, ...[...directories].sort().map(noticeOf)].join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
