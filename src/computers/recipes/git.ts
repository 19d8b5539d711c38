import type { GitAccess } from '../../protocol/git.js';

/**
 * Adds the variables that give git the credentials and the author. Credentials exist only in the command's environment.
 * The User's own credential helpers are turned off, since a helper might write them to a file.
 */
export function withGitAccess(
  env: Record<string, string>,
  { credentials = [], author }: GitAccess = {},
): Record<string, string> {
  const added: Record<string, string> = {};
  const settings = credentials.map(({ url, username, password }, index): [string, string] => {
    const variable = `COMPUTERD_GIT_${index}`;
    added[variable] = `username=${username}\npassword=${password}`;
    return [`credential.${url}.helper`, `!f() { [ "$1" != get ] || printf '%s\\n' "$${variable}"; }; f`];
  });
  for (const role of ['AUTHOR', 'COMMITTER'])
    if (author) Object.assign(added, { [`GIT_${role}_NAME`]: author.name, [`GIT_${role}_EMAIL`]: author.email });
  return withGitSettings({ ...env, ...added }, settings.length > 0 ? [['credential.helper', ''], ...settings] : []);
}

export function withGitSettings(
  env: Record<string, string>,
  settings: [key: string, value: string][],
): Record<string, string> {
  const all = { ...env };
  for (const [key, value] of settings) {
    const index = Number(all.GIT_CONFIG_COUNT) || 0;
    Object.assign(all, {
      [`GIT_CONFIG_KEY_${index}`]: key,
      [`GIT_CONFIG_VALUE_${index}`]: value,
      GIT_CONFIG_COUNT: String(index + 1),
    });
  }
  return all;
}
