// Reads the manual's examples, and runs them in a project that has computerd installed, as a reader would.
import { execFile, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { MAIN } from '../support/host.js';
import { scratchDirectory } from '../support/scratch.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)].filter((path) =>
  path.endsWith('.md'),
);

/** A page's fenced blocks in these languages, in order. */
export function examplesOf(page, ...languages) {
  const blocks = readFileSync(join(ROOT, page), 'utf8').matchAll(/^```(\w*)\n(.*?)^```/gms);
  return [...blocks].filter(([, language]) => languages.includes(language)).map(([, , text]) => text);
}

const IMPORT = /^import .*\n/gm;

/** The pages take `client` and `bot` from the README's example. An example may declare its own. */
export function programOf(example, { imports = '', given = {}, before = '', shows = 'null' } = {}) {
  return `${imports}\n${example.match(IMPORT)?.join('') ?? ''}
    const client = (await import('computerd/client')).createClient();
    const bot = await client.open({ userId: 'ada', botId: 'writer' });
    ${Object.entries(given)
      .map(([name, value]) => `const ${name} = JSON.parse(${JSON.stringify(JSON.stringify(value))});`)
      .join('\n')}
    ${before}
    {
      ${example.replace(IMPORT, '')}
      console.log(\`\\n\${JSON.stringify(${shows})}\`);
    }
    client.close();`;
}

/** A directory in which computerd is installed, for as long as the test lasts. */
function projectDirectory() {
  const directory = join(scratchDirectory(), 'project');
  mkdirSync(join(directory, 'node_modules/.bin'), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(directory, '../node_modules'));
  symlinkSync(ROOT, join(directory, 'node_modules/computerd'));
  symlinkSync(MAIN, join(directory, 'node_modules/.bin/computerd'));
  writeFileSync(join(directory, 'package.json'), '{ "type": "module" }');
  return directory;
}

/** Checks programs, given by file name, with one run of the compiler. Returns its errors. */
export function typeErrorsOf(programs, cwd = projectDirectory()) {
  for (const [name, program] of Object.entries(programs)) writeFileSync(join(cwd, name), program);
  const options = '--noEmit --allowJs --checkJs --strict --noImplicitAny false --skipLibCheck --types node';
  const args = [
    ...`${options} --module nodenext`.split(' '),
    '--typeRoots',
    join(ROOT, 'node_modules/@types'),
    ...Object.keys(programs),
  ];
  const { stdout } = spawnSync(join(ROOT, 'node_modules/.bin/tsc'), args, { cwd, encoding: 'utf8' });
  return stdout.trim().split(/\n(?=\S)/);
}

export class Project {
  directory = projectDirectory();
  /** The programs that `js` has run, for `typeErrorsOf`. */
  programs = [];
  #host;

  constructor(host) {
    this.#host = host;
  }

  write(name, content) {
    writeFileSync(join(this.directory, name), content);
  }

  read(name) {
    return readFileSync(join(this.directory, name));
  }

  /**
   * Runs an example. `imports`, `given` values and the code `before` supply what its page takes for
   * granted. Resolves to the value that the expression `shows` has after it.
   */
  async js(example, { env, ...context } = {}) {
    this.programs.push(this.#here(programOf(example, context)));
    this.write('example.js', this.programs.at(-1));
    return JSON.parse((await this.#run(process.execPath, ['example.js'], env)).trimEnd().split('\n').at(-1));
  }

  /** Resolves to the output. The first command that fails is a failure. */
  sh(example, env) {
    return this.#run('bash', ['-euo', 'pipefail', '-c', this.#here(example)], env);
  }

  #here(text) {
    return text.replaceAll('127.0.0.1:7420', new URL(this.#host.url).host);
  }

  async #run(program, args, more) {
    const env = {
      PATH: `${join(this.directory, 'node_modules/.bin')}:${process.env.PATH}`,
      HOME: this.directory,
      npm_config_offline: 'true',
      npm_config_update_notifier: 'false',
      COMPUTERD_URL: this.#host.url,
      COMPUTERD_TOKEN: this.#host.token,
      ...more,
    };
    const running = promisify(execFile)(program, args, { cwd: this.directory, env });
    running.child.stdin.end();
    const { stdout } = await running.catch((error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    });
    return stdout;
  }
}
