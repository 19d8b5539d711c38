/** Gives every program that the guest starts a recipe's time zone and locale. */
import { execFile } from 'node:child_process';
import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { ComputerError } from '../../protocol/errors.js';
import type { CallParams } from '../../wire/calls.js';
import { HOME, OWN_DIRECTORY } from '../../wire/guest.js';
import { entryAt, namesIn } from './files.js';

const SOURCES = '/usr/share/i18n/locales';

/** All locales compiled would take 230 MB of the image, so one is compiled when it is first needed. */
const COMPILED = `${HOME}/${OWN_DIRECTORY}/locales`;

const MODIFIERS: Record<string, string> = { Latn: '@latin', Cyrl: '@cyrillic' };

let languages: string[] = [];

/** For a browser, best first. Empty without a locale. */
export const preferredLanguages = () => languages;

export async function setRegion({ timezone, locale }: CallParams<'system.prepare'>): Promise<void> {
  if (timezone && !entryAt(`/usr/share/zoneinfo/${timezone}`)) throw lacking(`the time zone ${timezone}`, 'tzdata');
  if (timezone) process.env.TZ = timezone;
  if (!locale) return;
  const given = new Intl.Locale(locale);
  const { language, script = '', region } = given.maximize();
  const sources = namesIn(SOURCES);
  // The C library lacks many pairs of a language and a region, such as English in Germany.
  const usual = new Intl.Locale(language, { script: script || undefined }).maximize().region;
  const source = [region, usual]
    .flatMap((one) => [`${language}_${one}${MODIFIERS[script] ?? ''}`, `${language}_${one}`])
    .concat(sources.filter((name) => name.split('_')[0] === language))
    .find((name) => sources.includes(name));
  if (!source) throw lacking(`a locale for ${locale}`, 'locales');
  const name = source.replace(/(?=@|$)/, '.UTF-8');
  await compile(source, `${COMPILED}/${name}`);
  Object.assign(process.env, { LOCPATH: COMPILED, LANG: name, LANGUAGE: `${source}:${language}` });
  languages = [...new Set([given.baseName, language])];
}

async function compile(source: string, path: string): Promise<void> {
  if (entryAt(path)) return;
  const staged = `${COMPILED}/new`;
  rmSync(staged, { recursive: true, force: true });
  mkdirSync(COMPILED, { recursive: true });
  await promisify(execFile)('/usr/bin/localedef', ['-i', source, '-f', 'UTF-8', staged]);
  renameSync(staged, path);
}

function lacking(what: string, debianPackage: string): ComputerError {
  return new ComputerError('capability-unavailable', `The Computer's image does not have ${what}.`, {
    hint: `Change the recipe, or add the Debian package ${debianPackage} to a custom image.`,
  });
}
